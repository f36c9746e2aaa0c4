/* Names a place in the code, with libdw. One thread uses it. */
#pragma once

#include "records.h"
#include "tracer/sampler/objects.h"

/* Calls `take` for the function around a place and then for each call inlined there, outermost
 * first. The frame has no id yet, and its texts last only for that call. */
void symbols_describe(struct place place, void (*take)(struct record_frame frame));
