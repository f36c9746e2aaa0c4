/* What tells that an iteration has come round again. Its "marks" are the places where it occurs,
 * and a "round" is the stretch from one mark to the next. */
#pragma once

#include "analysis/iterations/sequence.h"

enum {
	MAX_MARKER_TOKENS = 16,
	MIN_ITERATIONS = 4,
};

struct marker {
	size_t length; /* 0 for no marker */
	uint32_t tokens[MAX_MARKER_TOKENS];
	int64_t min_work_ns; /* it counts only after so much work without a call */
	bool is_cycle;	     /* it has no tokens: see cycles.h */
	bool is_stated;	     /* by a range or the user: each mark begins an iteration */
};

struct marks {
	uint32_t *places; /* with room for the whole sequence */
	size_t count;
};

void marks_find(struct marks *marks, const struct sequence *sequence, const struct marker *marker,
		struct stretch within);

static inline struct stretch marks_round(const struct marks *marks, size_t index)
{
	return (struct stretch){marks->places[index], marks->places[index + 1]};
}

/* The medians of rounds from all over the marks, of which there must be two. */
struct usual_round {
	struct stretch stretch; /* one of the median length */
	int64_t work_ns;
	bool is_exact; /* most rounds have the very same tokens */
};

struct usual_round marks_usual_round(const struct marks *marks, const struct sequence *sequence);
