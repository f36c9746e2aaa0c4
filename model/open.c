#include "model/open.h"

#include <string.h>

#include "base/failure.h"
#include "base/map.h"
#include "base/memory.h"
#include "model/overlay.h"
#include "report/merge/locate.h"
#include "report/nsys/source.h"
#include "report/store/shards.h"
#include "report/store/stored_command.h"

/* Says where a file keeps its messages, which is for its writer to say. */
#define STORAGE_VIEW "_mpi_pairs"
#define CREATE_VIEW "CREATE VIEW "

/* Notes the names of the tables, and the text of the views. */
static int read_schema(sqlite3 *db, const char *schema, struct map *stored)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db, "SELECT name, CASE type WHEN 'view' THEN sql END FROM %s.sqlite_master",
		schema);
	int result;

	while ((result = database_step(row)) > 0)
		for (int column = 0; column < 2; column++)
			map_at(stored, database_text(row, column),
			       strlen(database_text(row, column)));
	return result;
}

static bool is_stored(const struct map *stored, const char *text)
{
	return map_find(stored, text, strlen(text));
}

/* The first release, and nsys, name a script after its interpreter. */
static void list_renamed_scripts(sqlite3 *db, const char *schema, bool has_executables,
				 sqlite3_str *sql)
{
	AUTO_FREE char *others = format_text(
		"WHERE process_id NOT IN (SELECT process_id FROM %s._executables)", schema);
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(db, "SELECT process_id, program, command FROM %s._processes %s",
				 schema, has_executables ? others : "");

	while (database_step(row) > 0) {
		long long id = sqlite3_column_int64(row, 0);
		AUTO_FREE char *script = NULL;
		AUTO_FREE char *interpreter = NULL;

		if (stored_command_names(database_text(row, 1), database_text(row, 2), &script,
					 &interpreter))
			sqlite3_str_appendf(
				sql,
				"UPDATE %s._processes SET program = %Q WHERE process_id = %lld;"
				"INSERT INTO %s._executables VALUES (%lld, %Q);",
				schema, script, id, schema, id, interpreter);
	}
}

/* Returns the statements that bring the schema up to date: "" if it is. The caller frees them. */
static char *list_changes(sqlite3 *db, const char *schema)
{
	struct map stored = {0};

	if (read_schema(db, schema, &stored) < 0) {
		map_clear(&stored);
		return NULL;
	}

	sqlite3_str *sql = sqlite3_str_new(NULL);

	for (const struct table *table = catalog_tables;
	     table < catalog_tables + catalog_table_count; table++)
		if (!is_stored(&stored, table->name))
			sqlite3_str_appendf(sql, "CREATE TABLE %s.%s (%z);", schema, table->name,
					    report_table_columns(table));
	for (const struct view *view = catalog_view_list;
	     view < catalog_view_list + catalog_view_count; view++) {
		AUTO_FREE char *statement = format_text(CREATE_VIEW "%s", view->sql);

		if (!is_stored(&stored, strcmp(view->name, STORAGE_VIEW) ? statement : view->name))
			sqlite3_str_appendf(sql, "DROP VIEW IF EXISTS %s.%s;" CREATE_VIEW "%s.%s;",
					    schema, view->name, schema, view->sql);
	}
	list_renamed_scripts(db, schema, is_stored(&stored, "_executables"), sql);
	map_clear(&stored);

	char *changes = copy_text(sqlite3_str_value(sql) ?: "");

	sqlite3_free(sqlite3_str_finish(sql));
	return changes;
}

/* Holding the lock, which is none, spares each statement a look at the file's header. */
static int apply_changes(sqlite3 *db, const char *schema, const char *changes)
{
	if (database_run(db,
			 "PRAGMA %s.locking_mode = EXCLUSIVE; PRAGMA %s.journal_mode = OFF;"
			 "BEGIN; %s COMMIT",
			 schema, schema, changes) == 0)
		return 0;
	return fail("%s is damaged (%s); copy it again, or merge the rank files anew",
		    sqlite3_db_filename(db, schema), failure_message());
}

static char *overlay_uri(const char *path)
{
	AUTO_FREE char *query = format_text("vfs=%s", overlay_vfs());

	return report_uri_with(path, query);
}

sqlite3 *model_adopt(sqlite3 *db)
{
	AUTO_FREE char *changes = db ? list_changes(db, "main") : NULL;

	if (changes && !*changes)
		return db;

	AUTO_FREE char *uri = changes ? overlay_uri(sqlite3_db_filename(db, "main")) : NULL;
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;

	sqlite3_close_v2(db);
	if (!changes)
		return NULL;
	if (sqlite3_open_v2(uri, &db, flags, NULL) != SQLITE_OK) {
		database_fail(db);
	} else {
		shards_register(db);
		if (apply_changes(db, "main", changes) == 0)
			return db;
	}
	sqlite3_close_v2(db);
	return NULL;
}

sqlite3 *model_open(const char *name)
{
	sqlite3 *db = report_open_named(name);

	if (!db && is_nsys_export(name))
		fail("%s is an export of nsys; make a report of it with `trace merge %s -o NAME`",
		     name, name);
	return model_adopt(db);
}

sqlite3 *model_open_file(const char *path)
{
	return model_adopt(report_open(path));
}

int model_attach(sqlite3 *db, const char *path, const char *schema)
{
	AUTO_FREE char *plain = report_uri(path);
	AUTO_FREE char *overlaid = overlay_uri(path);

	shards_register(db);
	if (database_run(db, "ATTACH %Q AS %s", plain, schema) < 0)
		return -1;

	AUTO_FREE char *changes = list_changes(db, schema);

	if (!changes || !*changes)
		return changes ? 0 : -1;
	return database_run(db, "DETACH %s; ATTACH %Q AS %s", schema, overlaid, schema)
		       ?: apply_changes(db, schema, changes);
}
