/* Makes one report of the files of a run's tasks. The files themselves are only read. */
#pragma once

#include "tracer/base/memory.h"
#include "tracer/report/report.h"

struct merge_request {
	const text_list *files; /* reports and logs */
	const char *folder;	/* the run's, if they are all of one folder; or NULL */
	const char *output;
	bool overwrite; /* even if the output is not an earlier merge of this run */
};

/* A file that cannot be read is named in `diagnostics`, and the rest are merged. */
int merge_files(const struct merge_request *request);

/* Merges all files of a run's folder. */
int merge_folder(const char *folder, const char *output, bool overwrite);

/* Adds to a draft what can be known only of the run as a whole. `folder` may be NULL. */
int merge_conclude(sqlite3 *db, const char *folder);

/* Whether the folder has files that the merged report was not made from. Sets `*lacks_inputs` if
 * the folder no longer has some task that the report has. */
bool merge_is_outdated(sqlite3 *merged, const char *folder, bool *lacks_inputs);
