/* The critical path, summed by name, by rank and by function. */
#pragma once

#include "analysis/analysis.h"

enum {
	MAX_PATH_SHARES = 100,
};

struct path_share {
	int64_t ns;
	size_t index;
};

/* The largest shares in falling order, and then one of 0. */
typedef struct path_share top_shares[MAX_PATH_SHARES + 1];

struct path_shares {
	int64_t total_ns;
	top_shares names;
	top_shares ranks;
	struct profile functions; /* of its time on the host, outside MPI */
};

/* Call profile_free() for its `functions`. */
struct path_shares path_shares_find(struct analysis *analysis);

/* Of one of the `names`. */
struct name path_share_name(const struct model *model, const struct path_share *share);
/* Its text, which for a kernel is the short one. The caller frees it. */
char *path_share_words(const struct model *model, const struct path_share *share);

static inline bool path_share_matters(const struct path_shares *path, int64_t ns)
{
	return ns > path->total_ns / 200;
}
