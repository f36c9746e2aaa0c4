/* Every view of the report, and the analysis's tables, as plain tables of one database. */
#include "analysis/tables.h"
#include "base/progress.h"
#include "export/formats.h"
#include "report/store/report.h"

enum {
	PAGE_BYTES = 16 * 1024,
};

struct copying {
	const struct tracks *tracks;
	sqlite3 *target;
	sqlite3_str *retyping; /* statements that give the tables their columns' types */
};

static bool has_column(sqlite3_stmt *rows, const char *name)
{
	for (int column = 0; column < sqlite3_column_count(rows); column++)
		if (strcmp(sqlite3_column_name(rows, column), name) == 0)
			return true;
	return false;
}

static int list_excerpt(const struct tracks *tracks)
{
	if (tracks_list_processes(tracks) < 0)
		return -1;
	return database_run(tracks->db,
			    "CREATE TEMP VIEW kept_ranks AS SELECT rank FROM excerpt_processes;"
			    "CREATE TEMP TABLE kept_events (event_id INTEGER PRIMARY KEY);"
			    "INSERT INTO kept_events SELECT event_id FROM events"
			    " CROSS JOIN excerpt_processes USING (process_id)"
			    " WHERE start <= %lld AND coalesce(end, last_seen) >= %lld",
			    (long long)tracks->excerpt.to, (long long)tracks->excerpt.from);
}

/* The condition for the rows of the excerpt, from the columns that mean the same in every view. */
static char *condition_for(sqlite3_stmt *rows, const struct excerpt *excerpt)
{
	static const char *const owners[][2] = {
		{"process_id",
		 "ifnull(process_id IN (SELECT process_id FROM excerpt_processes), 1)"},
		{"rank", "ifnull(rank IN kept_ranks, 1)"},
		{"src_rank", "(src_rank IN kept_ranks OR dst_rank IN kept_ranks)"},
	};
	const char *event = has_column(rows, "rowid") ? "rowid" : "event_id";
	const char *start = has_column(rows, "start") ? "start" : "time";
	size_t owner = 0;

	if (has_column(rows, "send_event") && has_column(rows, "recv_event"))
		return copy_text("send_event IN kept_events OR recv_event IN kept_events");
	while (owner < COUNT_OF(owners) && !has_column(rows, owners[owner][0]))
		owner++;

	AUTO_FREE char *in_time =
		has_column(rows, start)
			? format_text("ifnull(%s <= %lld, 1) AND ifnull(%s >= %lld, 1)", start,
				      (long long)excerpt->to,
				      has_column(rows, "end") ? "end" : start,
				      (long long)excerpt->from)
			: copy_text("1");
	const char *of_owner = owner < COUNT_OF(owners) ? owners[owner][1] : "1";

	if (!has_column(rows, event))
		return format_text("%s AND %s", of_owner, in_time);
	return format_text("CASE WHEN %s IS NULL THEN %s AND %s ELSE %s IN kept_events END", event,
			   of_owner, in_time, event);
}

/* `seen` has a bit for each of SQLite's types that the column's values had. */
static const char *type_of(sqlite3_stmt *rows, int column, unsigned seen)
{
	const char *declared = sqlite3_column_decltype(rows, column);

	if (seen & 1 << SQLITE_TEXT)
		return "TEXT";
	if (seen & 1 << SQLITE_FLOAT || (declared && sqlite3_stricmp(declared, "REAL") == 0))
		return "REAL";
	return seen & 1 << SQLITE_INTEGER || !declared || !*declared ? "INTEGER" : declared;
}

/* Without `seen`, the columns have no types. The caller frees it with sqlite3_free(). */
static char *definition_of(const char *name, sqlite3_stmt *rows, const unsigned *seen)
{
	sqlite3_str *sql = sqlite3_str_new(NULL);

	sqlite3_str_appendf(sql, "CREATE TABLE \"%w\" (", name);
	for (int column = 0; column < sqlite3_column_count(rows); column++)
		sqlite3_str_appendf(sql, "%s\"%w\" %s", column ? ", " : "",
				    sqlite3_column_name(rows, column),
				    seen ? type_of(rows, column, seen[column]) : "");
	sqlite3_str_appendall(sql, ")");
	return sqlite3_str_finish(sql);
}

/* DuckDB takes a column without a type for bytes. The type of a view's expression shows only in its
 * values, so it is declared after those are copied. */
static int copy_rows(struct copying *copying, const char *name, sqlite3_stmt *rows)
{
	int columns = sqlite3_column_count(rows);
	AUTO_FREE unsigned *seen = allocate((size_t)columns, sizeof(*seen));

	if (!rows || database_run(copying->target, "%z", definition_of(name, rows, NULL)) < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *insert = database_prepare_insert(copying->target, "main", name);
	int result = insert ? 0 : -1;

	while (result == 0 && (result = database_step(rows)) > 0) {
		for (int column = 0; column < columns; column++) {
			seen[column] |= 1U << sqlite3_column_type(rows, column);
			sqlite3_bind_value(insert, column + 1, sqlite3_column_value(rows, column));
		}
		result = database_step(insert);
		sqlite3_reset(insert);
		progress_advance(1);
	}

	char *typed = definition_of(name, rows, seen);

	sqlite3_str_appendf(copying->retyping, "UPDATE sqlite_master SET sql = %Q WHERE name = %Q;",
			    typed, name);
	sqlite3_free(typed);
	return result;
}

static int copy_table(struct copying *copying, const char *name, bool is_cut)
{
	sqlite3 *db = copying->tracks->db;
	AUTO_FINALIZE sqlite3_stmt *all = database_prepare(db, "SELECT * FROM %s", name);

	if (!all || !is_cut)
		return copy_rows(copying, name, all);

	AUTO_FREE char *condition = condition_for(all, &copying->tracks->excerpt);
	AUTO_FINALIZE sqlite3_stmt *some =
		database_prepare(db, "SELECT * FROM %s WHERE %s", name, condition);

	return copy_rows(copying, name, some);
}

static int copy_tables(struct copying *copying)
{
	const struct tracks *tracks = copying->tracks;
	bool is_cut = !excerpt_is_whole(&tracks->excerpt);

	progress_step("analysing", 0);

	int result = tables_make_all(tracks->db) ?: is_cut ? list_excerpt(tracks) : 0;

	progress_step("exporting", 0);
	for (int index = 0; result == 0 && index < catalog_view_count; index++)
		if (*catalog_view_list[index].name != '_')
			result = copy_table(copying, catalog_view_list[index].name, is_cut);
	for (const struct sql_module *table = analysis_tables; result == 0 && table->name; table++)
		result = copy_table(copying, table->name, false);
	return result;
}

int sqlite_write(const struct tracks *tracks, const char *path)
{
	AUTO_CLOSE sqlite3 *target = NULL;
	AUTO_FREE char *uri = report_uri_with(path, "vfs=unix-none");
	int flags =
		SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;

	if (sqlite3_open_v2(uri, &target, flags, NULL) != SQLITE_OK)
		return database_fail(target);
	if (database_run(
		    target,
		    "PRAGMA page_size = %d; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
		    "PRAGMA application_id = %d; BEGIN",
		    PAGE_BYTES, EXPORT_APPLICATION_ID) < 0)
		return -1;

	struct copying copying = {tracks, target, sqlite3_str_new(NULL)};
	int result = copy_tables(&copying)
			     ?: database_run(target, "PRAGMA writable_schema = ON; %s COMMIT",
					     sqlite3_str_value(copying.retyping));

	sqlite3_free(sqlite3_str_finish(copying.retyping));
	return result;
}
