/* A connection on which a user's SQL can run: it reads the report, may keep temporary tables and
 * views, and can neither change the report nor touch any other file. */
#pragma once

#include "base/sql_module.h"
#include "model/printer.h"
#include "report/store/database.h"

/* Opens a report as model_open() does, and guards it. */
sqlite3 *query_open(const char *name);

/* Guards a report that is already open, and gives it the functions of sql_functions.h. */
void query_guard(sqlite3 *db);

/* Creates and fills the temporary table that `table` declares. */
typedef int table_maker(sqlite3 *db, const struct sql_module *table, void *context);

/* Has each of these tables made when a statement of query_next() first names it. */
void query_offer(sqlite3 *db, const struct sql_module *tables, table_maker *make, void *context);

/* Creates that table, and returns a statement that inserts a row of parameters into it. */
sqlite3_stmt *query_create_table(sqlite3 *db, const struct sql_module *table);

/* Prepares the first statement of `*sql`, and moves `*sql` past it. Returns 1 with a statement, 0
 * if none is left, or -1. */
int query_next(sqlite3 *db, const char **sql, sqlite3_stmt **statement);

/* Runs each statement in turn, and prints the rows. */
int query_print(sqlite3 *db, const char *sql, struct printer *printer);

/* Prints a row for each view and each of `tables`, with its columns. */
int query_print_schema(sqlite3 *db, const struct sql_module *tables, struct printer *printer);
