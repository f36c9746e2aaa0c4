/* Turns a log's ticks into nanoseconds from the task's start, along the recorder's clock pairs. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

struct time_knot {
	uint64_t ticks;
	int64_t host_ns;
	double ns_per_tick; /* up to the next knot */
};

struct timebase {
	VECTOR(struct time_knot) knots;
	size_t current; /* times come nearly in order, so the search starts here */
};

void timebase_add(struct timebase *timebase, uint64_t ticks, int64_t host_ns);

/* There must be a knot. Ticks of 0 give RECORD_NULL. */
int64_t timebase_ns(struct timebase *timebase, uint64_t ticks);
