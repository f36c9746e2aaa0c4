/* The analysis of a report as a whole. It must stay where it is from begin to end. */
#pragma once

#include "analysis/efficiency.h"
#include "analysis/findings.h"
#include "analysis/iterations/iterations.h"
#include "analysis/waits.h"

#define DEFAULT_THRESHOLD_PERCENT 5.0

/* How long the ranks of one program waited because of another. */
struct coupling {
	const char *program;
	const char *cause_program;
	int64_t wait_ns;
};

struct analysis {
	struct model model;
	struct waits waits;
	int64_t *useful_ns; /* by rank */
	efficiency_list efficiency;
	struct iterations iterations;

	struct findings findings;
	VECTOR(struct coupling) couplings;
};

/* Fills the fields before the blank line, and dismisses the reading's helpers. Call analysis_end()
 * even if it fails. */
int analysis_begin(struct analysis *analysis, struct reading *reading);

/* Fills the rest. A cost below this part of its ranks' time is no finding. */
int analysis_find(struct analysis *analysis, double threshold_percent);

/* Of all findings, only hangs. */
int analysis_find_hangs(struct analysis *analysis);

void analysis_end(struct analysis *analysis);
