/* Puts the frames of Python's functions into a stack, in place of the interpreter's own. */
#pragma once

#include "tracer/sampler/unwind.h"

/* For `wants_registers` of a sample's thread_state. */
bool python_frames_need_registers(struct place place);

/* For a sample that was taken at `sample_ns`. Returns whether it is in an interpreter whose
 * registers tell nothing, so that samples must be brought here as soon as they are taken. `tid` is
 * as the process knows it. */
bool python_frames_add_to_sample(const struct space *space, pid_t tid,
				 const struct thread_state *sample, int64_t sample_ns,
				 struct callers *callers);

/* For a thread that has not moved since its callers were found. */
void python_frames_add_to_sleep(const struct space *space, pid_t tid, struct callers *callers);

/* For a running thread whose machine code's stack cannot be had. Returns false if it has none. */
bool python_frames_alone(const struct space *space, pid_t tid, struct callers *callers);
