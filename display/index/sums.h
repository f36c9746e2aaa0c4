/* Sums over an index that both the timeline and the overview show. */
#pragma once

#include "display/index/layout.h"

/* A rank's time within a span. The others are parts of `recorded_ns`, and may overlap. */
struct time_split {
	int64_t alive_ns;
	int64_t recorded_ns;
	int64_t lane_ns[RANK_LANES];
};

static inline int64_t sums_computing_ns(const struct time_split *split)
{
	const int64_t *ns = split->lane_ns;

	return most(0, split->recorded_ns - ns[RANK_IN_MPI] - ns[RANK_IN_CUDA] + ns[RANK_IN_BOTH]);
}

int sums_split(const struct layout *layout, struct lane_reader *reader, size_t rank_id,
	       int64_t from, int64_t to, struct time_split *split);

struct sums_question {
	int64_t from;
	int64_t to;
	const char *rank_ids;	/* a rank list */
	const byte_list *names; /* by name_id: whether it counts; NULL for all */
	/* The waits of idle threads come last, under the negatives of their names' ids. */
	bool sets_standby_apart;
};

enum {
	/* Names that come after so many others are summed as name 0. */
	MAX_SUMMED_NAMES = 100 * 1000,
};

#define OTHER_NAMES "(other names)"

/* Adds up the events by name, and puts the name with the most time first. */
int sums_by_name(const struct layout *layout, struct lane_reader *reader,
		 const struct sums_question *question, struct name_totals *totals);
