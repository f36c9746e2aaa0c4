/* What findings learn from replays (analysis/predict). A run is made ready for those when first
 * needed, so one without findings costs nothing. */
#pragma once

#include "analysis/analysis.h"

/* Gives each finding its gain, or says among the limits why not. Then it lets the replay go. */
void gains_find(struct analysis *analysis);

/* The best split of a job's ranks, if their work scales linearly. */
struct advised_split {
	bool is_for_groups; /* the two ranks run the same program */
	int64_t ranks;	    /* for the first rank's component */
	int64_t old_ranks;
	int64_t total_ranks; /* of that and the second rank's */
	int64_t gain_ns;     /* 0 if the run's own split is the best */
	char *words;	     /* "ocean 3 ranks instead of 1 and ice 1 rank instead of 3" */
};

/* Returns false if the two ranks are of one component, or no replay can tell. Otherwise the caller
 * frees `words`. */
bool gains_advise_split(struct analysis *analysis, uint32_t rank, uint32_t other,
			struct advised_split *advised);

void gains_free(struct analysis *analysis);
