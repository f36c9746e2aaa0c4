/* Where some ranks spent more time than others, while they were not waiting. */
#pragma once

#include "analysis/analysis.h"

enum {
	/* A function is named if it has 1/20 of the extra time. */
	FUNCTION_RATIO = 20,
};

struct extra_work {
	/* By the events of the first rank of each side. */
	int64_t total_ns; /* negative if it spent less */
	uint32_t name;	  /* the innermost range, or else the call, that has most; 0 for neither */
	int64_t name_ns;
	/* By the samples of all, as the difference between the sides' averages. */
	struct profile profile;
	/* By both. */
	enum doing doing;
	int64_t doing_ns;
};

/* Of the main threads of these ranks, within the span. */
struct extra_work extra_work_find(struct analysis *analysis, const index_list *ranks,
				  const index_list *others, struct span within);
struct extra_work extra_work_of_pair(struct analysis *analysis, uint32_t rank, uint32_t other,
				     struct span within);
void extra_work_free(struct extra_work *extra);

/* The places with its `doing` that are worth naming, in turn: pass NULL and then the last one. */
const struct place *extra_work_next_place(const struct extra_work *extra, const struct place *last);

/* Whether the two are clearly in different places. */
bool extra_work_differs(const struct extra_work *one, const struct extra_work *other);

/* Whether the two sides spend their time in different functions altogether. */
bool extra_work_is_other_job(const struct extra_work *extra);
