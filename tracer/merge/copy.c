#include "tracer/merge/copy.h"

#include <math.h>

#include "tracer/base/failure.h"
#include "tracer/report/rows.h"

/* moved(time), and moved(start, duration) for the duration. Both are NULL for NULL. */
static void sql_moved(sqlite3_context *context, int count, sqlite3_value **values)
{
	struct placed_input *input = sqlite3_user_data(context);

	if (!input->has_clock || sqlite3_value_type(values[count - 1]) == SQLITE_NULL)
		return;

	int64_t start = sqlite3_value_int64(values[0]);
	int64_t moved = clock_map_time(&input->clock, start);

	if (count == 2)
		moved = clock_map_time(&input->clock,
				       (int64_t)((uint64_t)start +
						 (uint64_t)sqlite3_value_int64(values[1]))) -
			moved;
	sqlite3_result_int64(context, moved);
}

static void sql_renamed(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct placed_input *input = sqlite3_user_data(context);
	uint64_t index = (uint64_t)sqlite3_value_int64(values[0]) - 1;

	(void)count;
	if (index < input->name_count)
		sqlite3_result_int64(context, input->name_ids[index]);
	else if (sqlite3_value_type(values[0]) != SQLITE_NULL)
		sqlite3_result_error(context, "an event has no name", -1);
}

/* As on the reference's host. SQLite then needs no function, which saves a fifth of the time. */
static bool is_only_shifted(const struct placed_input *input)
{
	return input->has_clock && !input->clock.curve.knots.count &&
	       input->clock.shift_ns == floor(input->clock.shift_ns);
}

static void append_value(sqlite3_str *sql, struct placed_input *input, const struct column *column)
{
	if ((int)column->type < ID_KINDS)
		sqlite3_str_appendf(sql, "t.\"%w\" + %lld", column->name,
				    (long long)input->id_bases[column->type]);
	else if (column->type == COLUMN_NAME)
		sqlite3_str_appendf(sql, "renamed(t.\"%w\")", column->name);
	else if (column->type == COLUMN_TIME && is_only_shifted(input))
		sqlite3_str_appendf(sql, "t.\"%w\" + %lld", column->name,
				    (long long)clock_map_time(&input->clock, 0));
	else if (column->type == COLUMN_TIME)
		sqlite3_str_appendf(sql, "moved(t.\"%w\")", column->name);
	else if (column->type == COLUMN_DURATION && !is_only_shifted(input))
		sqlite3_str_appendf(sql, "moved(t.start, t.\"%w\")", column->name);
	else
		sqlite3_str_appendf(sql, "t.\"%w\"", column->name);
}

static bool input_has(sqlite3 *db, const char *table, const char *column)
{
	return sqlite3_table_column_metadata(db, "input", table, column, NULL, NULL, NULL, NULL,
					     NULL) == SQLITE_OK;
}

/* A key that is a plain number is a hash of the row, which other inputs may have too. */
static bool is_shared(const struct table *table)
{
	return table->copied_by_merge && table->columns->is_key &&
	       table->columns->type == COLUMN_INT;
}

/* A file from an older release lacks the columns that were added since. */
static int insert_rows(sqlite3 *db, struct placed_input *input, const struct table *table,
		       const char *condition, bool leaves_key)
{
	sqlite3_str *values = sqlite3_str_new(db);

	for (int index = 0; index < table->column_count; index++) {
		sqlite3_str_appendall(values, index ? ", " : "");
		if ((index || !leaves_key) &&
		    input_has(db, table->name, table->columns[index].name))
			append_value(values, input, &table->columns[index]);
		else
			sqlite3_str_appendall(values, "NULL");
	}
	return database_run(db, "INSERT OR %s INTO main.%s SELECT %z FROM input.%s t WHERE %s",
			    is_shared(table) ? "IGNORE" : "FAIL", table->name,
			    must_have(sqlite3_str_finish(values)), table->name, condition);
}

/* Where the ids have no gaps, SQLite picks all but the first, which saves a third of the time. */
static int copy_events(sqlite3 *db, struct placed_input *input, const struct table *table)
{
	int64_t last;

	if (database_integer(db, &last,
			     "SELECT last FROM (SELECT max(rowid) AS last FROM input._events) "
			     "WHERE last = (SELECT count(*) FROM input._events) "
			     "AND 1 = (SELECT min(rowid) FROM input._events)") < 0)
		return -1;
	if (!last)
		return insert_rows(db, input, table, "1", false);
	if (insert_rows(db, input, table, "rowid = 1", false) < 0 ||
	    insert_rows(db, input, table, "rowid > 1", true) < 0)
		return -1;
	return sqlite3_last_insert_rowid(db) == input->id_bases[COLUMN_EVENT] + last
		       ? 0
		       : fail("its events are out of order");
}

static int copy_table(sqlite3 *db, struct placed_input *input, const struct table *table,
		      const char *condition)
{
	int64_t has_rows = 0;

	if (input_has(db, table->name, NULL) &&
	    database_integer(db, &has_rows, "SELECT 1 FROM input.%s", table->name) < 0)
		return -1;
	if (!has_rows)
		return 0;
	if (report_add_table(db, table) < 0)
		return -1;
	if (!condition && table == catalog_table("_events"))
		return copy_events(db, input, table);
	return insert_rows(db, input, table, condition ?: "1", false);
}

static int attach(sqlite3 *db, const char *path)
{
	AUTO_FREE char *uri = report_uri(path);

	return database_run(db, "ATTACH %Q AS input", uri);
}

static int detach(sqlite3 *db)
{
	return database_run(db, "COMMIT; DETACH input; BEGIN");
}

int copy_input(sqlite3 *db, struct placed_input *input, const struct excerpt *excerpts)
{
	int result = attach(db, input->path);

	sqlite3_create_function(db, "moved", -1, SQLITE_UTF8, input, sql_moved, NULL, NULL);
	sqlite3_create_function(db, "renamed", 1, SQLITE_UTF8, input, sql_renamed, NULL, NULL);
	for (int index = 0; result == 0 && !excerpts && index < catalog_table_count; index++)
		if (catalog_tables[index].copied_by_merge)
			result = copy_table(db, input, &catalog_tables[index], NULL);
	for (; result == 0 && excerpts && excerpts->table; excerpts++)
		result = copy_table(db, input, catalog_table(excerpts->table), excerpts->condition);
	return result ?: detach(db);
}

static int copy_whole(void *db, struct placed_input *input)
{
	return copy_input(db, input, NULL);
}

int copy_make_shard(struct piece *piece, const char *path)
{
	struct report_draft draft;

	if (report_begin_part(&draft, path) < 0)
		return -1;
	return report_finish(&draft, path, roster_visit(piece, copy_whole, draft.db));
}

/* SQLite moves the rows of this plain a statement without decoding them. */
int copy_part(sqlite3 *db, const char *path, table_test *is_wanted)
{
	int result = attach(db, path);

	for (int index = 0; result == 0 && index < catalog_table_count; index++) {
		const struct table *table = &catalog_tables[index];

		if ((!is_wanted || is_wanted(table)) && input_has(db, table->name, NULL))
			result = database_run(db, "INSERT %s INTO main.%s SELECT * FROM input.%s",
					      is_shared(table) ? "OR IGNORE" : "", table->name,
					      table->name);
	}
	return result ?: detach(db);
}
