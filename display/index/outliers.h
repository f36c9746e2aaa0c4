/* The ranks that spent a far greater or lesser share of their recorded time computing, or with a
 * busy GPU, than the others of their program. A mean over many ranks hides those. */
#pragma once

#include "display/index/sums.h"

enum {
	NAMED_OUTLIERS = 5,
};

struct outlier {
	size_t rank_id;
	bool is_of_gpu;
	double share;
	double median_share;
};

/* The furthest first, and a rank only once. */
typedef VECTOR(struct outlier) outlier_list;

/* Also fills `splits`, by rank id. The caller frees the list's items. */
int outliers_find(const struct layout *layout, struct lane_reader *reader, int64_t from, int64_t to,
		  struct time_split *splits, outlier_list *outliers);

/* "computes 36% longer than the median rank". The caller frees it. */
char *outlier_words(const struct outlier *outlier);
