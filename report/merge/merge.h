/* Makes one report of the files of a run's tasks. The files themselves are only read. */
#pragma once

#include "base/memory.h"
#include "base/work_pool.h"
#include "report/store/report.h"

enum shard_choice {
	SHARDS_NEVER,
	SHARDS_IF_LARGE,
	SHARDS_ALWAYS,
};

struct merge_request {
	const text_list *files; /* reports and logs */
	const char *folder;	/* the run's, if they are all of one folder; or NULL */
	const char *output;
	bool overwrite;	  /* whatever the output holds */
	bool owns_output; /* the run has claimed the name, so a stranger's file there is replaced */
	enum shard_choice shards;
	struct pool_members members;
};

enum {
	MERGE_HELPED = 1,
	MERGE_WOULD_LOSE = -4, /* the output has a rank that the files do not; it is left alone */
};

/* A file that cannot be read is named in `diagnostics`, and the rest are merged. Returns
 * MERGE_HELPED, when the merge is over, in a task of a job that another task led. */
int merge_files(const struct merge_request *request);

/* Merges all files of a run's folder, in this process alone. */
int merge_folder(const char *folder, const char *output, bool owns_output);

/* Adds to a draft what can be known only of the run as a whole. `folder` may be NULL. */
int merge_conclude(sqlite3 *db, const char *folder);

/* Whether the folder has files that the merged report was not made from. */
bool merge_is_outdated(sqlite3 *merged, const char *folder);
