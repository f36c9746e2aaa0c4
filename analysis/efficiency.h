/* The efficiencies of the POP project (pop-coe.eu), from the main thread of each rank that calls
 * MPI. tables.sql has the formulas. */
#pragma once

#include "analysis/replay.h"

struct efficiency {
	int64_t step;
	const char *program; /* NULL for all of them */
	int64_t ranks;
	int64_t runtime_ns;
	int64_t mean_useful_ns;
	int64_t max_useful_ns;
	int64_t ideal_ns;
	double parallel;
	double load_balance;
	double communication;
	double serialisation;
	double transfer;
};

typedef VECTOR(struct efficiency) efficiency_list;

efficiency_list efficiency_find(const struct model *model, const struct replayed *threads);

/* The time that a rank spent outside MPI. */
int64_t efficiency_useful_ns(const struct model *model, const struct replayed *threads,
			     uint32_t rank);
