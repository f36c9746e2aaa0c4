/* How a component's time depends on the number of its ranks.
 *
 * Its own time is that of a replay in which the other components take none, so it has its serial
 * parts, its imbalance and its messages, and none of its waits for the others. From one run, all of
 * its work is taken to scale linearly. From several, time is a straight line in 1 / ranks, which is
 * Amdahl's law: from one measured size to the next, and on beyond the largest. Below the smallest,
 * all of the time is taken to grow.
 */
#pragma once

#include "analysis/predict/subject.h"

struct growth {
	/* By ranks, without repeats. */
	VECTOR(struct growth_point {
		int64_t ranks;
		double ns;
		int runs;
	})
	points;
	int64_t ranks; /* in the run that is replayed */
	double own_ns;
	double calls_ns; /* of that, what remains without any work */
};

/* Measures each component of the longest launch. `growths` is by the components of `base`, and
 * `run` is `base` itself or another run of the same job. */
int growths_measure(struct growth *growths, const struct subject *base, const struct subject *run);

static inline bool growth_is_fitted(const struct growth *growth)
{
	return growth->points.count > 1;
}

/* By how much the work of the replayed ranks is multiplied, to stand for so many. */
double growth_scale(const struct growth *growth, int64_t ranks);

/* The factor, 1 or more, between so many ranks and the nearest number that was measured. */
double growth_stretch(const struct growth *growth, int64_t ranks);

/* The caller frees it. */
char *growth_words(const struct growth *growth, const char *name);
