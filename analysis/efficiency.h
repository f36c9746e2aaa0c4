/* The efficiencies of the POP project (pop-coe.eu), from the ranks that call MPI. tables.sql has
 * the formulas. A rank's time is the recorded part of its main thread's active span, less any time
 * in which another rank of the step was not being recorded. */
#pragma once

#include "model/events.h"

struct efficiency {
	int64_t step;
	const char *program; /* NULL for all of them */
	int64_t ranks;
	int64_t runtime_ns;
	int64_t mean_useful_ns;
	int64_t max_useful_ns;
	int64_t ideal_ns; /* RECORD_NULL without a replay */
	double parallel;
	double load_balance;
	double communication;
	double serialisation;
	double transfer;
};

typedef VECTOR(struct efficiency) efficiency_list;

/* Sets, by rank, how much of its time it spent outside MPI. */
int efficiency_find_useful(const struct model *model, int64_t *useful_ns);

/* `ideal_ends` are those of replay_on_ideal_network(). Without them, serialisation and transfer are
 * NaN. */
efficiency_list efficiency_find(const struct model *model, const int64_t *useful_ns,
				const int64_t *ideal_ends);

/* The same for the whole of a run with --summary. `useful_ns` serves the ranks without totals. */
int efficiency_find_by_totals(const struct model *model, const int64_t *useful_ns,
			      efficiency_list *list);
