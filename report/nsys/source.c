#include "report/nsys/source.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/sql_module.h"
#include "base/words.h"
#include "report/store/report.h"

extern const struct sql_module import_tables[];

static bool has_column(sqlite3 *db, const char *schema, const char *table, const char *column)
{
	return sqlite3_table_column_metadata(db, schema, table, column, NULL, NULL, NULL, NULL,
					     NULL) == SQLITE_OK;
}

bool is_nsys_export(const char *path)
{
	AUTO_FREE char *uri = report_uri(path);
	AUTO_CLOSE sqlite3 *db = NULL;
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    sqlite3_open_v2(uri, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) != SQLITE_OK)
		return false;

	/* Asked first, since it is known without reading the schema. */
	AUTO_FINALIZE sqlite3_stmt *id = NULL;

	sqlite3_prepare_v2(db, "PRAGMA application_id", -1, &id, NULL);

	return sqlite3_step(id) == SQLITE_ROW &&
	       sqlite3_column_int(id, 0) != REPORT_APPLICATION_ID &&
	       sqlite3_column_int(id, 0) != EXPORT_APPLICATION_ID &&
	       has_column(db, "main", "StringIds", "value");
}

static int make_view(sqlite3 *db, const struct sql_module *table)
{
	AUTO_FREE char *columns = copy_text(table->sql);
	bool is_there = has_column(db, "nsys", table->name, NULL);
	sqlite3_str *sql = sqlite3_str_new(db);

	sqlite3_str_appendf(sql, "CREATE TEMP VIEW %s AS SELECT %s AS row", table->name,
			    is_there ? "rowid" : "NULL");
	for (char *rest = columns, *column; (column = strsep(&rest, " \n"));)
		sqlite3_str_appendf(sql, ", %s \"%w\"",
				    has_column(db, "nsys", table->name, column) ? "" : "NULL AS",
				    column);
	sqlite3_str_appendf(sql, is_there ? " FROM nsys.%s" : " WHERE 0", table->name);
	return database_run(db, "%z", sqlite3_str_finish(sql));
}

/* Whether a table only describes the session or other tables' codes. One that a later nsys adds
 * is taken to hold events. */
static bool is_description(const char *name)
{
	static const char *const prefixes[] = {
		"ENUM_",
		"TARGET_INFO_",
		"ANALYSIS_",
		"NVTX_PAYLOAD_",
		"NVTX_SCOPES",
		"GENERIC_EVENT_TYPE",
		"GENERIC_EVENT_SOURCES",
		"ProcessStreams",
		"UnwindMethodType",
		"sqlite_",
	};

	for (size_t index = 0; index < COUNT_OF(prefixes); index++)
		if (has_prefix(name, prefixes[index]))
			return true;
	return false;
}

/* The tables of events that have rows, and are not read. */
static int list_left_out(sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *table =
		database_prepare(db, "SELECT name FROM nsys.sqlite_master WHERE type = 'table'");
	int result = database_run(db, "CREATE TEMP TABLE left_out (name)");

	while (result == 0 && (result = database_step(table)) > 0) {
		const char *name = database_text(table, 0);

		result =
			!is_description(name) && !module_named(import_tables, name)
				? database_run(
					  db,
					  "INSERT INTO left_out SELECT %Q FROM nsys.\"%w\" LIMIT 1",
					  name, name)
				: 0;
	}
	return result;
}

static void make_valid(sqlite3_context *context, int count, sqlite3_value **values)
{
	const char *text = (const char *)sqlite3_value_text(values[count - 1]);

	if (text)
		sqlite3_result_text(context, words_valid(text), -1, free);
}

int source_attach(sqlite3 *db, const char *path)
{
	AUTO_FREE char *uri = report_uri(path);

	sqlite3_create_function(db, "valid", 1, SQLITE_UTF8, NULL, make_valid, NULL, NULL);
	if (database_run(db, "ATTACH %Q AS nsys", uri) < 0)
		return -1;
	for (const struct sql_module *table = import_tables; table->name; table++)
		if (make_view(db, table) < 0)
			return -1;
	return list_left_out(db);
}
