/* A run about which predictions are made. It must stay where it is. */
#pragma once

#include "analysis/iterations/iterations.h"
#include "analysis/predict/components.h"
#include "analysis/replay/replay.h"

struct subject {
	const struct model *model;
	struct replay replay;
	int64_t disturbed_ns;  /* the most that a rank lacked its core, if there were enough of them
				*/
	text_list assumptions; /* that hold for every prediction about it */

	/* Known after subject_study(). */
	bool is_studied;
	struct work_samples samples;
	struct components components;

	/* By rank, after subject_take_loops(): when its work depends on the number of ranks. That
	 * is its main loop, or all the time if it has none. */
	struct span *scaled_times;
};

/* Fails, with the reason, for a run that supports no prediction. Call subject_end() even then. */
int subject_begin(struct subject *subject, const struct model *model, const struct needs *needs);

/* Reads the samples, and finds the components; once. */
int subject_study(struct subject *subject);

void subject_take_loops(struct subject *subject, const struct iterations *iterations);

void subject_end(struct subject *subject);
