/* Report files. One is written once, under a temporary name, and never changed. So nothing here
 * takes a lock or keeps a journal, and file systems without locks do. */
#pragma once

#include <stdbool.h>

#include "report/catalog.h"
#include "report/store/database.h"

#define REPORT_SUFFIX ".sqlite"

enum {
	REPORT_FORMAT = 1,		    /* PRAGMA user_version */
	REPORT_APPLICATION_ID = 0x54524345, /* "TRCE" */
	EXPORT_APPLICATION_ID = 0x54524358, /* "TRCX": the tables that `trace export` writes */
};

struct report_draft {
	sqlite3 *db;
	const char *scratch_path;
	const char *staged_path; /* where it is built, if not there: see staging.h */
	bool gets_views;
};

/* Starts an empty report beside `path`, or a nameless one for NULL, within a transaction. The
 * expected size chooses the page size. The views come only with the commit, and one that the draft
 * has by then stands in place of the catalog's. */
int report_begin(struct report_draft *draft, const char *path, int64_t expected_bytes);

/* The same without the views, for a file that only a merge reads. */
int report_begin_tables(struct report_draft *draft, const char *path, int64_t expected_bytes);

/* The same for a part of a report, or one of merge's own files. It starts with no tables. */
int report_begin_part(struct report_draft *draft, const char *path);

/* The table's columns as CREATE TABLE takes them. The caller frees them with sqlite3_free(). */
char *report_table_columns(const struct table *table);

/* What follows "CREATE VIEW " for one of the catalog's views. */
const char *report_view_sql(const char *name);

/* For a connection to a file that has no views. */
int report_add_temporary_views(sqlite3 *db);

/* Unless the draft has it. */
int report_add_table(sqlite3 *db, const struct table *table);

/* Closes the report and, unless `path` is NULL, gives it that name. If `durable`, it is on the
 * disk first. After a failure the draft is gone. */
int report_commit(struct report_draft *draft, const char *path, bool durable);

void report_abandon(struct report_draft *draft);

/* Commits the draft if `result` is 0; otherwise abandons it, and returns that. */
int report_finish(struct report_draft *draft, const char *path, int result);

/* Opens a finished report for reading, or fails with the cause and the cure. */
sqlite3 *report_open(const char *path);
/* The same, but damage to the schema shows only at the first query. */
sqlite3 *report_open_lightly(const char *path);
sqlite3 *report_open_part(const char *path);

/* How SQLite is to name a finished report. The caller frees it. */
char *report_uri(const char *path);
/* The same with other parameters than those for reading. */
char *report_uri_with(const char *path, const char *query);

/* A copy of the report's run id, or NULL. */
char *report_run_id(sqlite3 *db);
