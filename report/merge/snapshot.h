/* A report of how a run stands now, made without touching its files.
 *
 * Of each task it holds the latest events, and all that have not ended (recent.h).
 */
#pragma once

#include "report/store/report.h"

/* Opens the snapshot of what a user calls REPORT, or the report itself if the run is over. */
sqlite3 *snapshot_open(const char *name);
