/* Gives threads their writers and rings. A thread that ends leaves both to the next one, so a
 * process has only as many rings as it had recording threads at one time. */
#pragma once

#include "collectors/core/writer.h"

/* No signal handler runs while this is set. So a call that is seen then comes from another tool's
 * wrapper of a function that we called, such as Darshan's open(), and is no lost event. */
extern FAST_THREAD_LOCAL bool thread_is_making_buffer;

/* Sets this thread's trace_core_writer, unless memory is short. */
void thread_take_writer(void);

/* Creates the writer's ring and tells the recorder. Returns false if there will be none. */
bool thread_create_ring(struct writer *writer);

/* Moves the writer to a larger buffer, with room for `words`, if it may have one. A record that no
 * waiting would make room for `is_needed`. */
bool thread_grow_ring(struct writer *writer, uint32_t words, bool is_needed);
