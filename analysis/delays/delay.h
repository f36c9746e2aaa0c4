/* The waits that one cause made, as find_delays.c sums them for a finding. */
#pragma once

#include "analysis/analysis.h"

struct delay {
	enum phase phase;
	bool is_mutual;	     /* the ranks waited for each other about equally */
	enum wait_kind kind; /* of most of the waits */
	uint32_t cause;	     /* the worst rank */
	uint32_t victim;     /* the same */
	bool *is_cause;	     /* by rank */
	int64_t *lost_ns;    /* by rank */
	int64_t kind_ns[WAIT_KINDS];
	int64_t passed_on_ns;	  /* in waits for ranks that were held up themselves */
	int64_t last_end;	  /* of any of the waits */
	const struct wait *worst; /* of `kind` */
	const struct wait
		*shown; /* the same, unless only another kind has waits for a cause itself */
};

/* The time that led to the waits. Only that can explain them. */
static inline struct span delay_span(const struct analysis *analysis, const struct delay *delay)
{
	return span_common(scope_span(&analysis->scope, delay->victim, delay->phase),
			   (struct span){ALL_TIME.start, delay->last_end});
}

/* Sets the cause, its place and the advice of a finding that has its ranks and its cost. Returns
 * the reason in sentences, which the caller frees. */
char *delay_explain(struct analysis *analysis, const struct delay *delay, struct finding *finding);

/* Completes such a finding: what it says, advises and shows. */
void delay_word(struct analysis *analysis, const struct delay *delay, struct finding *finding);
