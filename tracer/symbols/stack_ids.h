/* Makes the `frame` and `stack` facts of a stack, from its outermost frame inwards. A stack is
 * known by its id, and the empty one is RECORD_NULL. One thread uses this. */
#pragma once

#include "records.h"
#include "tracer/symbols/symbols.h"

/* Begins a stack. Its new facts go to `write`, and so does a `note` on names that are missing. */
int64_t stack_begin(void (*write)(struct fact fact));

int64_t stack_with_frame(int64_t caller_id, struct record_frame frame);

/* A name in brackets, such as [kernel]. */
int64_t stack_with_marker(int64_t caller_id, const char *marker);

/* One frame that symbols_describe() gave for the place. */
int64_t stack_with_source(int64_t caller_id, const struct source_frame *frame, struct place place);

/* The function around a place, and the calls that are inlined there. The collectors' own code is
 * left out, here and above. */
int64_t stack_with_place(int64_t id, struct place place);
