/* Gives stacks their names and ids, and writes the facts that hold them. That happens on a thread
 * of its own, since reading a library's debug information can take longer than perf's buffers last.
 */
#pragma once

#include "records.h"
#include "tracer/sampler/unwind.h"

/* A sample, or with an event a backtrace. */
struct sighting {
	event_ref event;
	uint64_t ticks;
	uint32_t pid;
	bool is_in_kernel;
	bool is_blocked;
	bool is_python_alone;
	int64_t earlier_ns; /* of a blocked one, as in its record */
	struct record_sample sample;
};

/* The place for a frame that has no machine code: a line of Python, or a marker. It has no object,
 * and stays good for ever. `file` may be NULL, and `line` 0. */
struct place naming_place(const char *function, const char *file, int line);

void naming_start(void);

/* These are for one thread. A flush hands over what was added, unless one did so just now. */
void naming_add(const struct sighting *sighting, const struct callers *callers);
void naming_flush(void);

/* Returns when all is written. */
void naming_finish(void);
