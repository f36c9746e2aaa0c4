/* What each rank cost each other one, summed from the shares of causes.h. */
#pragma once

#include "analysis/analysis.h"

enum debt_class {
	DEBT_LATE,
	DEBT_STUCK, /* a transfer stood still */
	DEBT_ECHO,  /* a wait for a rank that such a transfer had held up */
};

struct example {
	const struct wait *wait;
	int64_t share_ns;
	bool is_direct; /* the late rank was the cause itself */
};

struct debt {
	struct debt_key {
		uint32_t cause; /* 0 for a stall of the tracer */
		uint32_t victim;
		uint16_t phase;
		uint8_t kind; /* of the waits; WAIT_LATE_PROGRESS for an echo too */
		uint8_t class;
	} key;
	bool is_told; /* what is left of its cost then is what the victim did to the cause in turn
		       */
	int64_t cost_ns;
	int64_t passed_on_ns; /* of that, in waits for ranks that were held up themselves */
	/* After those waits, until the late message had come. The late rank finds its own there. */
	int64_t latency_ns;
	int64_t last_end;
	struct example worst;
};

struct ledger {
	VECTOR(struct debt) debts;
	int64_t (*waited_ns)[PHASES];  /* by rank, whatever the cause */
	int64_t (*outside_ns)[PHASES]; /* by rank: of MPI and of its kernels' waits */
};

struct ledger ledger_sum(struct analysis *analysis);

/* How much slower one rank is than another: by their times outside MPI, or by their waits if it is
 * slow within MPI. */
int64_t ledger_gap_ns(const struct ledger *ledger, enum phase phase, uint32_t slow, uint32_t fast);

void ledger_free(struct ledger *ledger);

/* A wait for the cause itself shows the claim better than a longer one for a third rank. */
void example_keep_better(struct example *kept, struct example other);
