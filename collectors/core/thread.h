/* Gives threads their writers and rings. A thread that ends leaves both to the next one, so a
 * process has only as many rings as it had recording threads at one time. */
#pragma once

#include "collectors/core/writer.h"

/* Sets this thread's trace_core_writer, unless memory is short. */
void thread_take_writer(void);

/* Creates the writer's ring and tells the recorder. Returns false if there will be none. */
bool thread_create_ring(struct writer *writer);

/* Moves the writer to a larger buffer, with room for `words`, if it may have one. A record that no
 * waiting would make room for `is_needed`. */
bool thread_grow_ring(struct writer *writer, uint32_t words, bool is_needed);
