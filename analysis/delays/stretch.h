/* Where a rank's time went, from call paths alone: the stretches of code between two calls. */
#pragma once

#include "analysis/analysis.h"

struct stretch {
	const struct stack_frame *from; /* the path of the call before it */
	const struct stack_frame *to;	/* and of the call after it */
	uint32_t from_name;
	uint32_t to_name;
	const struct stack_frame *caller; /* the innermost function of the program that has both */
	bool may_leave; /* `caller` may have returned between the calls, and been called again */
	int64_t count;	/* of the times that both its paths were taken */
	int64_t ns;	/* in all such stretches of that function */
};

/* The longest stretch of the function in which `rank` has most time beyond `other`. Its `to` is
 * NULL if there is none. */
struct stretch stretch_find(struct analysis *analysis, uint32_t rank, uint32_t other,
			    struct span within);

/* "in step (a.c), between MPI_Wait in halo (line 9) and MPI_Send (line 14)". The caller frees it.
 */
char *stretch_words(const struct model *model, const struct stretch *stretch);
