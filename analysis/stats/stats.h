/* Summaries of a report. Each is a module of a SQL file in this folder. */
#pragma once

#include "analysis/stats/selection.h"
#include "base/sql_module.h"
#include "model/printer.h"

extern const struct sql_module stats_reports[];

struct chosen_report {
	const struct sql_module *module;
	char name[64]; /* with its arguments: NAME[:ARGUMENT]... */
};

struct stats_request {
	VECTOR(struct chosen_report) reports;
	struct filter filter;
	const struct time_unit *unit; /* of nsys's reports; NULL for nanoseconds */
};

/* Adds the reports of a list such as "calls,cuda_gpu_kern_sum:base". */
int stats_choose(struct stats_request *request, const char *names);

int stats_choose_unit(struct stats_request *request, const char *name);

/* Without any, it prints those of the default reports that have rows, and only their top ones in a
 * table. */
int stats_print(sqlite3 *db, const struct stats_request *request, struct printer *printer);

/* The same, into a file BASE_NAME.csv or BASE_NAME.json for each report. A `base` of "." is the
 * path of the report without its suffix. */
int stats_write(sqlite3 *db, const struct stats_request *request, enum print_format format,
		const char *base);

/* As selection_load(), and gives `db` the tables of totals.sql and the views of views.sql. */
int stats_begin(struct selection *selection, sqlite3 *db, const struct filter *filter);

/* Runs a query of those on the time `within` of `source`, and has each row inserted in `target`. */
int stats_copy_rows(sqlite3 *source, struct span within, const char *query, sqlite3 *target,
		    const char *insert);
