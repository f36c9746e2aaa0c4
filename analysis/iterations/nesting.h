/* How the rounds of an inner level lie within those of an outer one. The "extras" are what an outer
 * round has beyond its usual inner rounds, and its "seam" is the inner round that holds its mark.
 */
#pragma once

#include "analysis/iterations/marker.h"

struct nesting {
	struct usual_round usual; /* of the inner level */
	size_t outer_count;
	size_t new_tokens; /* the different ones that a usual outer round has, and the inner lacks
			    */

	/* Medians over the outer rounds. */
	int64_t repeats;
	int64_t extra_tokens;
	int64_t seam_percent;	    /* its length, of that of the other inner rounds */
	int64_t usual_work_percent; /* of the outer round's work, without the extras */

	/* Of the outer rounds, those that: */
	int fixed_percent;   /* have just `repeats` */
	int steady_percent;  /* have about as many as the one before */
	int resized_percent; /* have other messages in their usual rounds than the one before */
	int coupled_percent; /* exchange with another program */

	int alone_percent;   /* of the inner rounds, those that exchange with no other program */
	int uniform_percent; /* of the inner level */
};

struct nesting nesting_of(const struct sequence *sequence, const struct marks *inner,
			  const struct marks *outer);

enum {
	UNIFORMITY_UNKNOWN = 50,
};

/* Of the rounds that make the calls of the one before, those that have its very messages too. */
int marks_uniform_percent(const struct marks *marks, const struct sequence *sequence);
