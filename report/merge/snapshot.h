/* A report of how a run stands now, made without touching its files.
 *
 * Of a task that still has a log it holds the latest events, and all that have not ended. So it
 * is quick to make however long the job has run.
 */
#pragma once

#include "report/store/report.h"

/* Opens the snapshot of what a user calls REPORT, or the report itself if the run is over. */
sqlite3 *snapshot_open(const char *name);
