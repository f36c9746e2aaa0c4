/* Says in `diagnostics` what a run's report lacks: ranks, and programs that --select asked for. */
#pragma once

#include <sqlite3.h>

/* `folder` is the run's, or NULL. */
int diagnose_absences(sqlite3 *db, const char *folder);
