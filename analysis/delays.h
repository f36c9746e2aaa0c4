/* The waits of one kind that some ranks caused, as find_delays.c sums them for a finding. */
#pragma once

#include "analysis/analysis.h"

/* A cause explains a delay if it accounts for 1/4 of the worst victim's loss. */
enum {
	EXPLAINING_RATIO = 4,
};

struct delay {
	enum wait_kind kind;
	uint32_t cause;	 /* the worst rank */
	uint32_t victim; /* the same */
	bool *is_cause;	 /* by rank */
	int64_t *lost_ns;
	int64_t passed_on_ns; /* in waits for ranks that were held up themselves */
	int64_t last_end;     /* of any of the waits */
	const struct wait *worst;
};

/* Completes a finding that has its ranks and its cost: what it says, advises and shows. */
void delay_word(const struct analysis *analysis, const struct delay *delay,
		struct finding *finding);
