/* A connection on which a user's SQL can run: it reads the report, may keep temporary tables and
 * views, and can neither change the report nor touch any other file. */
#pragma once

#include "model/printer.h"
#include "report/store/database.h"

/* Opens what a user calls REPORT, and guards it. Close it with sqlite3_close_v2(). */
sqlite3 *query_open(const char *name);

/* Guards a report that is already open, and gives it the functions of functions.h. */
void query_guard(sqlite3 *db);

/* Prepares the first statement of `*sql`, and moves `*sql` past it. Returns 1 with a statement, 0
 * if none is left, or -1. It first makes the tables of analysis/tables.h that the statement
 * reads, which takes about as long as `trace analyze`. */
int query_next(sqlite3 *db, const char **sql, sqlite3_stmt **statement);

/* Runs each statement in turn, and prints the rows. */
int query_print(sqlite3 *db, const char *sql, struct printer *printer);

/* Prints a row for each view, with its columns. */
int query_print_schema(sqlite3 *db, struct printer *printer);
