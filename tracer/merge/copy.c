#include "tracer/merge/copy.h"

#include "tracer/base/failure.h"
#include "tracer/base/map.h"
#include "tracer/base/memory.h"
#include "tracer/report/catalog.h"
#include "tracer/report/report.h"

enum {
	/* Past this, names may get a second row, which costs space but changes no view. */
	MAX_REMEMBERED_BYTES = 64 * 1024 * 1024,
	ENTRY_OVERHEAD_BYTES = 128,
	ID_KINDS = COLUMN_EVENT + 1,
};

#define NAME_COLUMNS "source, kind, name, symbol, domain, category, color"

struct copier {
	sqlite3 *db;
	struct alignment *alignment;
	int clock_input;
	int64_t last_ids[ID_KINDS]; /* by column type */
	struct map name_ids;
	int64_t name_count;
	VECTOR(int64_t) new_name_ids; /* by the input's id, less 1 */
	int error_code;
};

static int64_t on_merged_clock(const struct copier *copier, int64_t time)
{
	return alignment_map(copier->alignment, copier->clock_input, time);
}

/* moved(time), and moved(start, duration) for the duration. Both are NULL for NULL. */
static void sql_moved(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct copier *copier = sqlite3_user_data(context);

	if (copier->clock_input < 0 || sqlite3_value_type(values[count - 1]) == SQLITE_NULL)
		return;

	int64_t start = sqlite3_value_int64(values[0]);
	int64_t moved = on_merged_clock(copier, start);

	if (count == 2)
		moved = on_merged_clock(copier, start + sqlite3_value_int64(values[1])) - moved;
	sqlite3_result_int64(context, moved);
}

static void sql_renamed(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct copier *copier = sqlite3_user_data(context);
	uint64_t index = (uint64_t)sqlite3_value_int64(values[0]) - 1;

	(void)count;
	if (index < copier->new_name_ids.count)
		sqlite3_result_int64(context, copier->new_name_ids.items[index]);
	else if (sqlite3_value_type(values[0]) != SQLITE_NULL)
		sqlite3_result_error(context, "an event has no name", -1);
}

struct copier *copier_new(sqlite3 *merged, struct alignment *alignment)
{
	struct copier *copier = allocate(1, sizeof(*copier));

	*copier = (struct copier){.db = merged, .alignment = alignment};
	sqlite3_create_function(merged, "moved", -1, SQLITE_UTF8, copier, sql_moved, NULL, NULL);
	sqlite3_create_function(merged, "renamed", 1, SQLITE_UTF8, copier, sql_renamed, NULL, NULL);
	return copier;
}

void copier_free(struct copier *copier)
{
	map_clear(&copier->name_ids);
	free(copier->new_name_ids.items);
	free(copier);
}

static int copy_name(struct copier *copier, sqlite3_stmt *name, sqlite3_stmt *insert)
{
	struct map *ids = &copier->name_ids;
	const char *key = database_text(name, 1);

	if (sqlite3_column_int64(name, 0) != (int64_t)copier->new_name_ids.count + 1)
		return fail("a name is missing");
	if (ids->key_bytes + ids->count * ENTRY_OVERHEAD_BYTES > MAX_REMEMBERED_BYTES)
		map_clear(ids);

	int64_t *id = map_at(ids, key, strlen(key));
	int result = 0;

	if (!*id) {
		*id = ++copier->name_count;
		sqlite3_bind_int64(insert, 1, *id);
		sqlite3_bind_int64(insert, 2, sqlite3_column_int64(name, 0));
		result = database_step(insert);
		sqlite3_reset(insert);
	}
	*vector_push(&copier->new_name_ids) = *id;
	return result;
}

static int copy_names(struct copier *copier)
{
	AUTO_FINALIZE sqlite3_stmt *name = database_prepare(
		copier->db,
		"SELECT name_id, printf('%%Q%%Q,%%Q,%%Q,%%Q,%%Q,%%Q', " NAME_COLUMNS ") "
		"FROM input._names ORDER BY name_id");
	AUTO_FINALIZE sqlite3_stmt *insert =
		database_prepare(copier->db, "INSERT INTO main._names SELECT ?1, " NAME_COLUMNS " "
					     "FROM input._names WHERE name_id = ?2");
	int result = insert ? 1 : -1;

	copier->new_name_ids.count = 0;
	while (result > 0 && (result = database_step(name)) > 0)
		result = copy_name(copier, name, insert) < 0 ? -1 : 1;
	copier->error_code = sqlite3_extended_errcode(copier->db);
	return result;
}

static void append_value(sqlite3_str *sql, const struct copier *copier, const struct column *column)
{
	if ((int)column->type < ID_KINDS)
		sqlite3_str_appendf(sql, "t.\"%w\" + %lld", column->name,
				    (long long)copier->last_ids[column->type]);
	else if (column->type == COLUMN_NAME)
		sqlite3_str_appendf(sql, "renamed(t.\"%w\")", column->name);
	else if (column->type == COLUMN_TIME)
		sqlite3_str_appendf(sql, "moved(t.\"%w\")", column->name);
	else if (column->type == COLUMN_DURATION)
		sqlite3_str_appendf(sql, "moved(t.start, t.\"%w\")", column->name);
	else
		sqlite3_str_appendf(sql, "t.\"%w\"", column->name);
}

static bool input_has(const struct copier *copier, const char *table, const char *column)
{
	return sqlite3_table_column_metadata(copier->db, "input", table, column, NULL, NULL, NULL,
					     NULL, NULL) == SQLITE_OK;
}

/* A file from an older release lacks the tables and columns that were added since. */
static int copy_table(struct copier *copier, const struct table *table)
{
	if (!table->copied_by_merge || !input_has(copier, table->name, NULL))
		return 0;

	sqlite3_str *values = sqlite3_str_new(copier->db);

	for (int index = 0; index < table->column_count; index++) {
		sqlite3_str_appendall(values, index ? ", " : "");
		if (input_has(copier, table->name, table->columns[index].name))
			append_value(values, copier, &table->columns[index]);
		else
			sqlite3_str_appendall(values, "NULL");
	}

	/* A key that is a plain number is a hash of the row, which other inputs may have too. */
	bool is_shared = table->columns[0].is_key && table->columns[0].type == COLUMN_INT;
	int result = database_run(copier->db, "INSERT OR %s INTO main.%s SELECT %s FROM input.%s t",
				  is_shared ? "IGNORE" : "FAIL", table->name,
				  sqlite3_str_value(values), table->name);

	copier->error_code = sqlite3_extended_errcode(copier->db);
	sqlite3_free(sqlite3_str_finish(values));
	return result;
}

static int copy_tables(struct copier *copier)
{
	if (copy_names(copier) < 0)
		return -1;
	for (int table = 0; table < catalog_table_count; table++)
		if (copy_table(copier, &catalog_tables[table]) < 0)
			return -1;

	AUTO_FINALIZE sqlite3_stmt *last =
		database_prepare(copier->db, "SELECT (SELECT max(task_id) FROM main._tasks),"
					     "       (SELECT max(process_id) FROM main._processes),"
					     "       (SELECT max(thread_id) FROM main._threads),"
					     "       (SELECT max(event_id) FROM main._events)");

	if (database_step(last) < 0)
		return -1;
	for (int kind = 0; kind < ID_KINDS; kind++)
		copier->last_ids[kind] = sqlite3_column_int64(last, kind);
	return 0;
}

static bool is_write_error(int code)
{
	return code == SQLITE_FULL || code == SQLITE_IOERR_WRITE || code == SQLITE_NOMEM;
}

int copier_add(struct copier *copier, const char *path, int clock_input)
{
	AUTO_FREE char *uri = report_uri(path);

	copier->clock_input = clock_input;
	if (database_run(copier->db, "ATTACH %Q AS input", uri) < 0)
		return COPY_BAD_INPUT;
	if (copy_tables(copier) < 0)
		return is_write_error(copier->error_code) ? -1 : COPY_BAD_INPUT;
	return database_run(copier->db, "COMMIT; DETACH input; BEGIN");
}
