/* The quickest way to read many rows: SQLite calls us from within its loop, which takes about half
 * the time of stepping a statement and fetching its columns. */
#pragma once

#include "common/record.h"
#include "report/store/database.h"

/* `values` are the row's columns as integers; NULL is RECORD_NULL. */
typedef void row_visitor(void *state, const int64_t *values);

/* Visits each row of SELECT `columns` FROM `source`, which may have joins and a WHERE. */
int scan_rows(sqlite3 *db, const char *columns, const char *source, row_visitor *visit,
	      void *state);

/* The same in two steps, for a scan that is run often, with parameters in `source`. */
sqlite3_stmt *scan_prepare(sqlite3 *db, const char *columns, const char *source);
int scan_run(sqlite3_stmt *statement, row_visitor *visit, void *state);
