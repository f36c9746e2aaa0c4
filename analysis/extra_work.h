/* Where one rank spent more time than another, while it was not waiting for others. */
#pragma once

#include "analysis/waits.h"

struct extra_work {
	int64_t total_ns; /* in all; negative if it spent less */
	/* The innermost range, or else the call, that has most of it; name 0 for neither. */
	uint32_t name;
	int64_t name_ns;
	/* The function that has most of it, by CPU samples; NULL without any. */
	bool has_samples;
	char *function;
	char *file;
	int64_t line;
	int64_t function_ns;
};

/* Of the main threads of the two ranks, within the span. */
struct extra_work extra_work_find(const struct model *model, const struct waits *waits,
				  uint32_t rank, uint32_t other, struct span within);
void extra_work_free(struct extra_work *extra);
