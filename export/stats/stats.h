/* Summaries of a report. Each is a module of a SQL file in this folder. */
#pragma once

#include "export/query/module.h"
#include "export/query/printer.h"
#include "export/stats/selection.h"

extern const struct sql_module stats_reports[];

typedef VECTOR(const struct sql_module *) report_list;

/* Adds the reports of a list such as "calls,ranks". */
int stats_choose(report_list *reports, const char *names);

/* Without any, it prints those of the default reports that have rows, and only their top ones in a
 * table. */
int stats_print(sqlite3 *db, const report_list *reports, const struct filter *filter,
		struct printer *printer);

/* The same, into a file BASE_NAME.csv or BASE_NAME.json for each report. A `base` of "." is the
 * path of the report without its suffix. */
int stats_write(sqlite3 *db, const report_list *reports, const struct filter *filter,
		enum print_format format, const char *base);

/* Makes the temporary views of views.sql. */
int stats_make_views(sqlite3 *db);
