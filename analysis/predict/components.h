/* The parts of a job among which its ranks are split: its programs, and the groups of one program's
 * ranks that do different work.
 *
 * Two ranks do different work if each spends half of its work in a function that the other all but
 * never enters.
 */
#pragma once

#include "analysis/predict/work_samples.h"

struct component {
	char *name; /* PROGRAM, or PROGRAM:FUNCTION for a group */
	const char *program;
	uint32_t launch;
	int64_t size; /* in ranks */
	bool is_group;
};

struct components {
	VECTOR(struct component) list; /* from 1 */
	uint32_t *of_rank;
	uint32_t launch; /* the longest: the one that a split is about */
};

void components_find(struct components *components, const struct lanes *lanes,
		     const struct work_samples *samples);
void components_free(struct components *components);

/* Of the longest launch; 0 if it has none of that name. */
uint32_t components_named(const struct components *components, const char *name);
