/* A report of how a run stands now, made without touching its files. */
#pragma once

#include "base/memory.h"
#include "report/store/report.h"

/* Opens the snapshot of what a user calls REPORT, or the report itself if the run is over. Of
 * each task it holds the latest events, and all that have not ended (recent.h). */
sqlite3 *snapshot_open(const char *name);

/* A snapshot of all that the run has kept, up to the instant of an order. */
struct whole_snapshot {
	const char *run_folder;
	const char *output;
	char *work_folder;
	text_list inputs;
};

int snapshot_begin(struct whole_snapshot *snapshot, const char *run_folder, const char *output);

/* Copies the logs, and calls `on_progress` often. After it the run's files may change. */
int snapshot_copy(struct whole_snapshot *snapshot, uint64_t order, void (*on_progress)(void *),
		  void *context);

int snapshot_merge(const struct whole_snapshot *snapshot);

/* Also after a failure, or for one that is all zeros. */
void snapshot_end(struct whole_snapshot *snapshot);
