#include "report/store/report.h"

#include <assert.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/map.h"
#include "base/scratch.h"
#include "common/session.h"
#include "report/store/file_check.h"
#include "report/store/pages.h"
#include "report/store/rows.h"
#include "report/store/shards.h"
#include "report/store/staging.h"

enum {
	/* Each table takes a page even when empty, and large pages are quicker to fill. */
	SMALL_PAGE_BYTES = 1024,
	LARGE_PAGE_BYTES = 8192,
	LARGE_REPORT_BYTES = 8 * 1024 * 1024,
	/* A generous guess, since a part's size is not known beforehand. */
	PART_BYTES = 128 * 1024 * 1024,
};

/* The file of an empty report. Making the schema takes longer than converting a small log, so a
 * process that converts many does that once. */
struct blank {
	size_t size;
	uint8_t bytes[];
};

static const char *sql_type(enum column_type type)
{
	if (type == COLUMN_TEXT)
		return "TEXT";
	return type == COLUMN_REAL ? "REAL" : "INTEGER";
}

char *report_table_columns(const struct table *table)
{
	sqlite3_str *columns = sqlite3_str_new(NULL);

	for (int index = 0; index < table->column_count; index++) {
		const struct column *column = &table->columns[index];

		sqlite3_str_appendf(columns, "%s\"%w\" %s%s", index ? ", " : "", column->name,
				    sql_type(column->type), column->is_key ? " PRIMARY KEY" : "");
	}
	return must_have(sqlite3_str_finish(columns));
}

int report_add_table(sqlite3 *db, const struct table *table)
{
	return database_run(db, "CREATE TABLE IF NOT EXISTS main.%s (%z)", table->name,
			    report_table_columns(table));
}

/* Parsing the views takes SQLite longer than a short log takes to convert, so their statements are
 * only stored, as CREATE VIEW would store them. The connection does not learn of them. */
static int store_views(sqlite3 *db)
{
	if (database_run(db, "PRAGMA writable_schema = ON") < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *insert = database_prepare(
		db, "INSERT INTO sqlite_master VALUES ('view', ?1, ?1, 0, 'CREATE VIEW ' || ?2)");
	AUTO_FINALIZE sqlite3_stmt *own =
		database_prepare(db, "SELECT name FROM sqlite_master WHERE type = 'view'");
	struct map own_names = {0};
	int result;

	while ((result = database_step(own)) > 0)
		map_at(&own_names, database_text(own, 0), strlen(database_text(own, 0)));
	for (int index = 0; result == 0 && index < catalog_view_count; index++) {
		const struct view *view = &catalog_view_list[index];

		if (map_find(&own_names, view->name, strlen(view->name)))
			continue;
		sqlite3_reset(insert);
		sqlite3_bind_text(insert, 1, view->name, -1, SQLITE_STATIC);
		sqlite3_bind_text(insert, 2, view->sql, -1, SQLITE_STATIC);
		result = database_step(insert);
	}
	map_clear(&own_names);
	return result;
}

const char *report_view_sql(const char *name)
{
	const struct view *view = catalog_view_list;

	while (strcmp(view->name, name) != 0) {
		view++;
		assert(view < catalog_view_list + catalog_view_count);
	}
	return view->sql;
}

int report_add_temporary_views(sqlite3 *db)
{
	for (int index = 0; index < catalog_view_count; index++)
		if (database_run(db, "CREATE TEMP VIEW %s", catalog_view_list[index].sql) < 0)
			return -1;
	return 0;
}

static int create_schema(sqlite3 *db)
{
	if (database_run(db, "PRAGMA application_id = %d; PRAGMA user_version = %d",
			 REPORT_APPLICATION_ID, REPORT_FORMAT) < 0)
		return -1;
	for (int index = 0; index < catalog_table_count; index++)
		if (report_add_table(db, &catalog_tables[index]) < 0)
			return -1;
	return 0;
}

/* Every byte that a URI could take for syntax is escaped. */
char *report_uri_with(const char *path, const char *query)
{
	AUTO_FREE char *escaped = allocate(3 * strlen(path) + 1, 1);
	char *out = escaped;

	for (; *path; path++)
		out += sprintf(out, strchr("%?#/", *path) ? "%%%02X" : "%c", *path);
	return format_text("file:%s%s?%s", *escaped == '%' ? "" : "./", escaped, query);
}

char *report_uri(const char *path)
{
	return report_uri_with(path, "mode=ro&immutable=1");
}

static int page_bytes_for(int64_t expected_bytes)
{
	return expected_bytes < LARGE_REPORT_BYTES ? SMALL_PAGE_BYTES : LARGE_PAGE_BYTES;
}

static bool write_blank(const char *path, const struct blank *blank)
{
	int file = file_size_is_allowed(blank->size) ? open(path, O_WRONLY | O_CLOEXEC) : -1;
	bool is_written = file >= 0 && write_at(file, blank->bytes, blank->size, 0);

	return file >= 0 && close(file) == 0 && is_written;
}

/* Made here, so that the umask alone decides who may read it, and errno tells why not. Returns the
 * file to build in, or NULL. */
static const char *create_files(struct report_draft *draft, const char *path,
				int64_t expected_bytes, const struct blank *blank)
{
	draft->scratch_path = scratch_beside(path);
	if (!create_file(draft->scratch_path, "", 0))
		return NULL;
	draft->staged_path = staging_begin(draft->scratch_path, expected_bytes);

	const char *file = draft->staged_path ?: draft->scratch_path;

	return !blank || write_blank(file, blank) ? file : NULL;
}

static int begin(struct report_draft *draft, const char *path, int64_t expected_bytes,
		 const struct blank *blank)
{
	*draft = (struct report_draft){0};

	const char *file = path ? create_files(draft, path, expected_bytes, blank) : NULL;
	AUTO_FREE char *uri = file ? report_uri_with(file, "nolock=1") : NULL;
	int flags =
		SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;

	if (path && !file) {
		fail("%m");
	} else if (sqlite3_open_v2(uri ? uri : "", &draft->db, flags, NULL) != SQLITE_OK) {
		database_fail(draft->db);
	} else if (database_run(draft->db,
				"PRAGMA page_size = %d; PRAGMA journal_mode = OFF;"
				"PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE; BEGIN",
				page_bytes_for(expected_bytes)) == 0) {
		rows_register(draft->db);
		return 0;
	}
	report_abandon(draft);
	return -1;
}

int report_begin_part(struct report_draft *draft, const char *path)
{
	return begin(draft, path, PART_BYTES, NULL);
}

static int keep_blank(sqlite3 *db, struct blank *_Atomic *kept)
{
	struct page_file pages;

	if (database_run(db, "COMMIT; BEGIN") < 0 || page_file_open(&pages, db) < 0)
		return -1;

	size_t size = (size_t)pages.page_count * pages.page_bytes;
	struct blank *blank = allocate(1, sizeof(*blank) + size);
	struct blank *none = NULL;
	int result = pages_read(&pages, 1, pages.page_count, blank->bytes);

	blank->size = size;
	if (result < 0 || !atomic_compare_exchange_strong(kept, &none, blank))
		free(blank);
	return result;
}

int report_begin_tables(struct report_draft *draft, const char *path, int64_t expected_bytes)
{
	static struct blank *_Atomic blanks[2];
	bool is_small = page_bytes_for(expected_bytes) == SMALL_PAGE_BYTES;
	const struct blank *blank = path ? blanks[is_small] : NULL;

	if (begin(draft, path, expected_bytes, blank) < 0)
		return -1;
	if (blank || (create_schema(draft->db) == 0 &&
		      (!path || keep_blank(draft->db, &blanks[is_small]) == 0)))
		return 0;
	report_abandon(draft);
	return -1;
}

int report_begin(struct report_draft *draft, const char *path, int64_t expected_bytes)
{
	int result = report_begin_tables(draft, path, expected_bytes);

	draft->gets_views = result == 0;
	return result;
}

void report_abandon(struct report_draft *draft)
{
	sqlite3_close_v2(draft->db);
	scratch_remove(draft->scratch_path);
	scratch_remove(draft->staged_path);
	*draft = (struct report_draft){0};
}

static int sync_file(const char *path)
{
	int file = open(path, O_RDWR | O_CLOEXEC);
	int result = file < 0 || fdatasync(file) != 0 ? fail("%m") : 0;

	if (file >= 0)
		close(file);
	return result;
}

int report_commit(struct report_draft *draft, const char *path, bool durable)
{
	int result = (draft->gets_views ? store_views(draft->db) : 0)
			     ?: database_run(draft->db, "COMMIT");

	sqlite3_close_v2(draft->db);
	draft->db = NULL;
	if (result == 0 && draft->staged_path)
		result = staging_copy(draft->staged_path, draft->scratch_path);
	scratch_remove(draft->staged_path);
	if (result == 0 && durable)
		result = sync_file(draft->scratch_path);
	if (result == 0 && path && rename(draft->scratch_path, path) != 0)
		result = fail("%m");
	if (result < 0)
		report_abandon(draft);
	return result;
}

int report_finish(struct report_draft *draft, const char *path, int result)
{
	if (result == 0)
		return report_commit(draft, path, false);
	report_abandon(draft);
	return result;
}

static int fail_as_damaged(const char *path)
{
	return fail("%s is damaged (%s); copy it again, or merge the rank files anew", path,
		    failure_message());
}

static int check_format(sqlite3 *db, const char *path)
{
	int64_t application = 0;
	int64_t format = 0;
	bool readable = database_integer(db, &application, "PRAGMA application_id") == 0 &&
			database_integer(db, &format, "PRAGMA user_version") == 0;

	if (application == EXPORT_APPLICATION_ID)
		return fail(
			"%s is an export, which is for other tools; give the report that it was made from",
			path);
	if (readable ? application != REPORT_APPLICATION_ID : sqlite3_errcode(db) == SQLITE_NOTADB)
		return fail("%s is not a trace report; give the NAME of a run, its NAME.sqlite or "
			    "its NAME.ranks",
			    path);
	if (format > REPORT_FORMAT)
		return fail("%s has format %lld, and this trace reads up to %d; use a newer trace",
			    path, (long long)format, REPORT_FORMAT);
	return readable ? 0 : fail_as_damaged(path);
}

sqlite3 *report_open_part(const char *path)
{
	AUTO_FREE char *uri = report_uri(path);
	int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
	sqlite3 *db = NULL;

	if (database_check_file(path) < 0)
		return NULL;
	if (sqlite3_open_v2(uri, &db, flags, NULL) == SQLITE_OK)
		return db;
	fail("cannot open %s: %s", path, sqlite3_errmsg(db));
	sqlite3_close_v2(db);
	return NULL;
}

sqlite3 *report_open_lightly(const char *path)
{
	sqlite3 *db = report_open_part(path);

	if (db && check_format(db, path) == 0)
		return db;
	sqlite3_close_v2(db);
	return NULL;
}

sqlite3 *report_open(const char *path)
{
	sqlite3 *db = report_open_lightly(path);
	int64_t runs;

	if (!db)
		return NULL;
	if (database_integer(db, &runs, "SELECT count(*) FROM _run") == 0) {
		shards_register(db);
		return db;
	}
	fail_as_damaged(path);
	sqlite3_close_v2(db);
	return NULL;
}

char *report_run_id(sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *run = database_prepare(db, "SELECT run_id FROM _run");

	return database_step(run) > 0 ? copy_text(database_text(run, 0)) : NULL;
}
