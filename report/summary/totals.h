/* The totals of --summary, as the recorder, the trims of a log and its conversion all add them up.
 *
 * A run is cut into intervals of about a second, and the recorder logs what each second added.
 * Whoever reads those additions back joins neighbouring intervals, two at a time, until they are
 * few. So the totals of a run of any length take about the same room, and their sums stay exact.
 */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "records.h"

/* What a total is of. Logs and reports hold these numbers. */
enum measure {
	MEASURE_EVENTS,
	/* The time in which any thread of the task was busy so: see model/busy.h. */
	MEASURE_IN_MPI,
	MEASURE_IN_CUDA,
	MEASURE_GPU_BUSY,
	MEASURE_IN_BOTH, /* in MPI and in a CUDA call */
	MEASURE_STALLS,
	/* These two have one interval, the whole run, since stacks are many. */
	MEASURE_SAMPLES,
	MEASURE_BLOCKED_SAMPLES,
};

/* The leading fields of a record_total. */
struct total_key {
	int64_t measure;
	int64_t owner;
	int64_t tid;
	int64_t name;
	int64_t comm;
	int64_t peer;
	int64_t interval;
};

_Static_assert(sizeof(struct total_key) == offsetof(struct record_total, shift), "they must agree");

/* All zeros is an empty one. */
struct totals {
	VECTOR(struct record_total) rows;
	struct map numbers; /* in `rows`, by key; from 1 */
	int shift;
	int64_t last_interval;
	size_t timed_rows;
};

static inline bool measure_is_of_stacks(int64_t measure)
{
	return measure == MEASURE_SAMPLES || measure == MEASURE_BLOCKED_SAMPLES;
}

/* For the fields that are NULL until something is added. */
static inline void total_add_bytes(int64_t *sum, int64_t bytes)
{
	if (bytes != RECORD_NULL)
		*sum = (int64_t)((*sum == RECORD_NULL ? 0 : (uint64_t)*sum) + (uint64_t)bytes);
}

static inline void total_see_length(struct record_total *total, int64_t ticks)
{
	if (total->shortest == RECORD_NULL || ticks < total->shortest)
		total->shortest = ticks;
	if (ticks > total->longest)
		total->longest = ticks;
}

/* The index of the key's row, which is made if need be. */
size_t totals_find(struct totals *totals, const struct total_key *key);

/* Adds a `total` record of a log, and widens the intervals if they have become too many. */
void totals_add(struct totals *totals, const uint64_t *record);

/* The least shift that totals_add() gives to a run with so many intervals. */
int totals_least_shift(int64_t intervals);

void totals_clear(struct totals *totals);
