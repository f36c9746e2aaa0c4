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
	/* Times come nearly in order, so the next is mostly in the latest one's segment. */
	size_t current;
	struct time_knot segment; /* with its time from the task's start */
	uint64_t segment_ticks;
};

void timebase_add(struct timebase *timebase, uint64_t ticks, int64_t host_ns);

int64_t timebase_search(struct timebase *timebase, uint64_t ticks);

/* There must be a knot. Ticks of 0 give RECORD_NULL. */
static inline int64_t timebase_ns(struct timebase *timebase, uint64_t ticks)
{
	const struct time_knot *knot = &timebase->segment;
	uint64_t since = ticks - knot->ticks;

	if (since >= timebase->segment_ticks)
		return timebase_search(timebase, ticks);
	return knot->host_ns + (int64_t)((double)(int64_t)since * knot->ns_per_tick);
}
