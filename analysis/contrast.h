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

/* Tells the finding which work the odd iterations would lack if they were usual, for its gain. */
void contrast_add_excess(struct finding *finding, struct analysis *analysis,
			 const struct series *series, const uint8_t *kinds);

void contrast_free(struct contrast *contrast);
