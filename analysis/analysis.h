/* The analysis of a report as a whole. It must stay where it is from begin to end. */
#pragma once

#include "analysis/core_losses.h"
#include "analysis/efficiency.h"
#include "analysis/findings.h"
#include "analysis/iterations/iterations.h"
#include "analysis/profile.h"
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
	struct scope scope;
	struct frames frames;
	struct needs needs;
	struct waits waits;
	int64_t *useful_ns; /* by rank */
	efficiency_list efficiency;
	struct iterations iterations;

	struct core_loss *core_losses; /* by rank */
	struct findings findings;
	VECTOR(struct coupling) couplings;
	struct gains *gains; /* gains.c's, while the findings are made */
};

/* Fills the fields before the blank line, and dismisses the reading's helpers. `filter` may be
 * NULL. Call analysis_end() even if it fails. */
int analysis_begin(struct analysis *analysis, struct reading *reading, const struct filter *filter);

/* Fills the rest. A cost below this part of its ranks' time is no finding. */
int analysis_find(struct analysis *analysis, double threshold_percent);

/* Of all findings, only hangs. */
int analysis_find_hangs(struct analysis *analysis);

/* How long a rank's main thread did not wait for other ranks. */
int64_t analysis_busy_ns(const struct analysis *analysis, uint32_t rank, enum phase phase);

void analysis_end(struct analysis *analysis);
