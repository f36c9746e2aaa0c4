/* What the analysis adds to an index. It takes longer, so the viewer works without it meanwhile.
 * These make their tables in `schema`, and need the index on the same connection. */
#pragma once

#include "analysis/analysis.h"

/* The tables of wait_times.h, and `view_pages` with a lane ROW_CRITICAL_PATH for each track that
 * the path runs through. */
int index_add_path_and_waits(struct analysis *analysis, const char *schema);

/* The tables of loops.h, for a caller who needs no more of the analysis. */
int index_add_loops(sqlite3 *db, const char *schema);
