/* The iterations of the ranks that run in step, as one series. Each lasts until the last of those
 * ranks has ended it. */
#pragma once

#include "analysis/iterations/iterations.h"

enum {
	SERIES_FIFTHS = 5,
	/* The quantile of a usual iteration: not the median, since every other one may be slow. */
	SERIES_USUAL_PERCENT = 40,
};

struct series {
	index_list ranks;
	struct span *iterations;
	size_t count;
	size_t first_number; /* that of iterations[0] in the ranks' loops */
	size_t warm_up_count;
	struct span active; /* with start-up and shut-down */
};

typedef VECTOR(struct series) series_list;

/* Of the iterations that lie within `time`. `is_chosen` is by rank, or NULL for all. */
series_list series_find(const struct iterations *iterations, const bool *is_chosen,
			struct span time);
void series_list_free(series_list *list);

/* Of the lengths of the iterations from `first` to before `end`. */
int64_t series_quantile_ns(const struct series *series, size_t first, size_t end, int percent);

/* The index at which a fifth of the iterations after the warm-up begins; SERIES_FIFTHS gives the
 * count. */
size_t series_fifth(const struct series *series, size_t fifth);

/* The pace of a fifth; 0 if that is empty. Drift is the last one's over the first's. It is the
 * lower quartile, since the median jumps about if every other iteration is slow. */
int64_t series_fifth_ns(const struct series *series, size_t fifth);

static inline struct span series_span(const struct series *series)
{
	return (struct span){series->iterations->start, series->iterations[series->count - 1].end};
}

/* An iteration of the series, as one of its ranks had it. */
static inline struct span series_own_span(const struct series *series, const struct loop *loop,
					  size_t index)
{
	return loop->iterations[series->first_number + index];
}

/* How long a run is, by the series with the most iterations in each of its job steps. */
struct run_length {
	int64_t iterations;
	int64_t loop_ns;
	int64_t ranks;	    /* that have a loop */
	int64_t work_ns;    /* summed over them */
	struct span span;   /* of all its loops */
	int64_t events;	    /* of those series' middle ranks, within them */
	int64_t all_events; /* of those ranks, in the whole run */
};

struct run_length run_length_of(const struct iterations *iterations);

/* Whether two runs make different numbers of the same iterations, so that only their times for one
 * can be compared. */
bool run_lengths_differ(struct run_length one, struct run_length other);
