/* Tables that need a walk through the run's graph, so that no view can give them. Each takes about
 * as long to make as `trace analyze` does. tables.sql declares their columns:
 *
 *     findings        what `trace analyze` reports, each with a place on the timeline
 *     critical_path   the segments of work that set the run's length, in order of time
 *     wait_causes     each wait, shared out among the ranks that began it
 *     efficiency      POP's figures, for each step and program
 *     iterations      the rounds of each rank's main loop
 */
#pragma once

#include "base/sql_module.h"
#include "report/store/database.h"

extern const struct sql_module analysis_tables[];

/* Has each made as a temporary table when a query on `db` first names it. `marker`
 * is what --iteration gives, or NULL. */
void tables_offer(sqlite3 *db, const char *marker);

/* Makes them all, from one analysis. */
int tables_make_all(sqlite3 *db);

/* Makes one from an analysis that has begun. For `findings`, it calls analysis_find(). */
struct analysis;
int tables_make_from(struct analysis *analysis, const struct sql_module *table);
