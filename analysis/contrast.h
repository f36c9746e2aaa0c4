/* How some iterations of a series, the odd ones, differ from the usual ones. Times are means for an
 * iteration, of the odd less the usual. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/iterations/series.h"

enum iteration_kind {
	ITERATION_IGNORED,
	ITERATION_USUAL,
	ITERATION_ODD,
	ITERATION_KINDS,
};

/* `kinds` has one for each iteration of the series. */
static inline enum iteration_kind iteration_kind_at(const struct series *series,
						    const struct loop *loop, const uint8_t *kinds,
						    int64_t time)
{
	size_t index =
		COUNT_LEADING(at, series->count, series_own_span(series, loop, at).end <= time);

	return index < series->count && series_own_span(series, loop, index).start <= time
		       ? kinds[index]
		       : ITERATION_IGNORED;
}

struct contrast {
	int64_t excess_ns;
	rank_set ranks; /* that spend much of it outside waits for other ranks */
	/* Of the one that spends most. */
	int64_t own_ns;	  /* without waits for the GPU, unless that had more to do */
	int64_t shown_ns; /* what samples or new calls show, and so is no mere loss of the core */

	char *place;			 /* ", in write_restart (io.c:40), writing U.gz", or "" */
	const struct stack_frame *frame; /* NULL if no function is known */
	enum doing doing;
};

/* `kinds` has one for each iteration, and some that are odd and usual. */
struct contrast contrast_find(struct analysis *analysis, const struct series *series,
			      const uint8_t *kinds);

/* A finding about the series' ranks, with the contrast's cause, and without words or cost. */
struct finding contrast_finding(const struct analysis *analysis, const struct series *series,
				const char *kind);
void contrast_blame(struct finding *finding, const struct contrast *contrast);

void contrast_free(struct contrast *contrast);
