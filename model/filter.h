/* The part of a run that a user asks about. */
#pragma once

#include "model/model.h"

/* As a user gives them; NULL for no limit. */
struct filter {
	const char *ranks;     /* 0,8-15 */
	const char *program;   /* a glob */
	const char *time;      /* FROM/TO, either of which may be left out */
	const char *range;     /* NAME or NAME@DOMAIN of a range */
	const char *iteration; /* the marker of a time step; NULL to have it found */
};

/* These fail for a filter that is badly written, or that matches nothing. */

int filter_time(const struct filter *filter, struct span *time);

/* Sets `is_chosen`, by process, for those with the filter's ranks and program. */
int filter_processes(const struct filter *filter, const struct model *model, bool *is_chosen);
