/* How far a replay with another split is from the run that it stands for. */
#pragma once

#include "analysis/predict/split.h"

struct split_error {
	/* To be added: what the replay misses in the other runs, weighted by how near their splits
	 * are. So a split that was run is predicted as it was measured. */
	double known_ns;
	double doubt_ns; /* it grows with the distance from all that was measured */
};

/* Of the replay with `changes`, which gave `path_work_ns`. Its split is not the run's own. */
struct split_error split_error_of(const struct split *split, const struct changes *changes,
				  const int64_t *path_work_ns);
