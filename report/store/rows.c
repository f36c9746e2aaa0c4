/* SQLite fetches a batch's cells through a table function. Measured for six integers, a row takes
 * 240 ns so, 270 ns with bound parameters, and 140 ns if SQLite picks the key: with a given key it
 * first searches the table for it. */
#include "report/store/rows.h"

#include <assert.h>

#include "base/memory.h"

#define FUNCTION "_rows"

enum {
	BATCH_ROWS = 512,
};

struct batch_cursor {
	sqlite3_vtab_cursor base;
	const struct table *table;
	const union cell *row;
	const union cell *end;
};

/* A file lists its tables in the catalog's order, so the search goes on from the last find. */
const struct table *catalog_find_table(const char *name)
{
	static _Thread_local int index;

	for (int left = catalog_table_count; left;
	     left--, index = (index + 1) % catalog_table_count)
		if (strcmp(catalog_tables[index].name, name) == 0)
			return &catalog_tables[index];
	return NULL;
}

const struct table *catalog_table(const char *name)
{
	const struct table *table = catalog_find_table(name);

	assert(table);
	return table;
}

/* The columns are c0, c1 and so on, and then the function's argument. */
static int connect_function(sqlite3 *db, void *unused, int count, const char *const *arguments,
			    sqlite3_vtab **function, char **error)
{
	sqlite3_str *schema = sqlite3_str_new(db);

	(void)unused, (void)count, (void)arguments, (void)error;
	sqlite3_str_appendall(schema, "CREATE TABLE x (");
	for (int column = 0; column < MAX_TABLE_COLUMNS; column++)
		sqlite3_str_appendf(schema, "c%d, ", column);
	sqlite3_str_appendall(schema, "batch HIDDEN)");

	int result = sqlite3_declare_vtab(db, sqlite3_str_value(schema));

	sqlite3_free(sqlite3_str_finish(schema));
	*function = result == SQLITE_OK ? allocate(1, sizeof(**function)) : NULL;
	return result;
}

static int disconnect_function(sqlite3_vtab *function)
{
	free(function);
	return SQLITE_OK;
}

static int plan_query(sqlite3_vtab *function, sqlite3_index_info *plan)
{
	(void)function;
	if (plan->nConstraint != 1 || !plan->aConstraint->usable)
		return SQLITE_CONSTRAINT;
	plan->aConstraintUsage->argvIndex = 1;
	plan->aConstraintUsage->omit = true;
	return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *function, sqlite3_vtab_cursor **cursor)
{
	(void)function;
	*cursor = allocate(1, sizeof(struct batch_cursor));
	return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
	free(cursor);
	return SQLITE_OK;
}

static int start_rows(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int count,
		      sqlite3_value **arguments)
{
	struct batch_cursor *cursor = (struct batch_cursor *)base;
	const struct row_batch *batch = sqlite3_value_pointer(*arguments, FUNCTION);

	(void)plan, (void)plan_text, (void)count;
	if (!batch)
		return SQLITE_MISUSE;
	cursor->table = batch->table;
	cursor->row = batch->cells;
	cursor->end = batch->cells + (ptrdiff_t)batch->count * batch->table->column_count;
	return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base)
{
	struct batch_cursor *cursor = (struct batch_cursor *)base;

	cursor->row += cursor->table->column_count;
	return SQLITE_OK;
}

static int is_past_end(sqlite3_vtab_cursor *base)
{
	const struct batch_cursor *cursor = (struct batch_cursor *)base;

	return cursor->row == cursor->end;
}

static int give_cell(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
	const struct batch_cursor *cursor = (struct batch_cursor *)base;
	enum column_type type = cursor->table->columns[column].type;
	union cell cell = cursor->row[column];

	if (type == COLUMN_TEXT)
		sqlite3_result_text(context, cell.text, -1, SQLITE_STATIC);
	else if (type == COLUMN_REAL)
		sqlite3_result_double(context, cell.real);
	else if (cell.integer != RECORD_NULL)
		sqlite3_result_int64(context, cell.integer);
	return SQLITE_OK;
}

void rows_register(sqlite3 *db)
{
	static const sqlite3_module module = {
		.xConnect = connect_function,
		.xDisconnect = disconnect_function,
		.xBestIndex = plan_query,
		.xOpen = open_cursor,
		.xClose = close_cursor,
		.xFilter = start_rows,
		.xNext = next_row,
		.xEof = is_past_end,
		.xColumn = give_cell,
	};

	sqlite3_create_module(db, FUNCTION, &module, NULL);
}

/* A key comes twice only when a program ends a range twice; then the first end stands. */
static sqlite3_stmt *prepare_insert(struct row_batch *batch, bool leaves_key)
{
	sqlite3_str *others = sqlite3_str_new(batch->db);

	for (int column = 1; column < batch->table->column_count; column++)
		sqlite3_str_appendf(others, ", c%d", column);

	sqlite3_stmt *insert = database_prepare(
		batch->db, "INSERT OR IGNORE INTO %s SELECT %s%s FROM " FUNCTION "(?)",
		batch->table->name, leaves_key ? "NULL" : "c0", sqlite3_str_value(others));

	sqlite3_free(sqlite3_str_finish(others));
	return insert;
}

/* Returns whether the rows have the keys that SQLite would pick: each one more than the greatest.
 */
static bool note_keys(struct row_batch *batch)
{
	const union cell *key = batch->cells;
	bool are_next = batch->greatest_key > 0;

	for (int row = 0; row < batch->count; row++, key += batch->table->column_count) {
		are_next = are_next && key->integer > 0 && key->integer - 1 == batch->greatest_key;
		/* The key that SQLite gives in place of a NULL is not known here. */
		if (key->integer == RECORD_NULL)
			batch->greatest_key = INT64_MAX;
		if (key->integer > batch->greatest_key)
			batch->greatest_key = key->integer;
	}
	return are_next;
}

static int insert_rows(struct row_batch *batch)
{
	bool leaves_key = batch->table->columns->is_key && note_keys(batch);
	sqlite3_stmt **insert = &batch->inserts[leaves_key];

	if (!*insert && !(*insert = prepare_insert(batch, leaves_key)))
		return -1;
	sqlite3_bind_pointer(*insert, 1, batch, FUNCTION, NULL);

	int result = database_step(*insert);

	sqlite3_reset(*insert);
	assert(result < 0 || !leaves_key ||
	       sqlite3_last_insert_rowid(batch->db) == batch->greatest_key);
	return result;
}

void row_batch_init(struct row_batch *batch, sqlite3 *db, const struct table *table)
{
	assert(table->column_count <= MAX_TABLE_COLUMNS);
	*batch = (struct row_batch){.db = db,
				    .table = table,
				    .sink = insert_rows,
				    .capacity = BATCH_ROWS,
				    .greatest_key = INT64_MIN};
	batch->cells =
		allocate((size_t)BATCH_ROWS * (size_t)table->column_count, sizeof(union cell));
}

union cell *row_batch_add_copy(struct row_batch *batch, const union cell *cells)
{
	const struct column *columns = batch->table->columns;
	int count = batch->table->column_count;
	union cell *row = row_batch_add(batch);

	for (int index = 0; index < count; index++) {
		row[index] = cells[index];
		if (columns[index].type == COLUMN_TEXT)
			row[index].text = copy_text(cells[index].text);
	}
	return row;
}

static void free_texts(const struct row_batch *batch)
{
	int width = batch->table->column_count;

	for (int column = 0; column < width; column++)
		if (batch->table->columns[column].type == COLUMN_TEXT)
			for (int row = 0; row < batch->count; row++)
				free(batch->cells[row * width + column].text);
}

int row_batch_flush(struct row_batch *batch)
{
	if (batch->count) {
		batch->failed = batch->failed || batch->sink(batch) < 0;
		free_texts(batch);
	}
	batch->count = 0;
	return batch->failed ? -1 : 0;
}

int row_batch_finish(struct row_batch *batch)
{
	int result = row_batch_flush(batch);

	sqlite3_finalize(batch->inserts[false]);
	sqlite3_finalize(batch->inserts[true]);
	free(batch->cells);
	*batch = (struct row_batch){0};
	return result;
}
