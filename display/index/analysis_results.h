/* What the analysis adds to an index. It takes longer, so the viewer works without it meanwhile.
 *
 *     view_findings   the columns of `findings`
 *     view_pages      a lane ROW_CRITICAL_PATH for each track that the path runs through
 */
#pragma once

#include "report/store/database.h"

/* Both make their tables in `schema`. The path needs an index on `db`. */
int index_add_findings(sqlite3 *db, const char *schema);
int index_add_critical_path(sqlite3 *db, const char *schema);

/* The tables of wait_times.h and loops.h. */
int index_add_waits_and_loops(sqlite3 *db, const char *schema);
