#include "tracer/report/rows.h"

#include <assert.h>

#include "tracer/base/memory.h"

enum {
	MAX_PARAMETERS = 999, /* before SQLite 3.32 */
	MAX_ROWS = 128,
};

const struct table *catalog_table(const char *name)
{
	int index = 0;

	while (strcmp(catalog_tables[index].name, name) != 0) {
		index++;
		assert(index < catalog_table_count);
	}
	return &catalog_tables[index];
}

void row_batch_init(struct row_batch *batch, sqlite3 *db, const struct table *table)
{
	int fitting = MAX_PARAMETERS / table->column_count;

	*batch = (struct row_batch){
		.db = db, .table = table, .capacity = fitting < MAX_ROWS ? fitting : MAX_ROWS};
	batch->cells = allocate((size_t)batch->capacity * (size_t)table->column_count,
				sizeof(*batch->cells));
}

/* A key comes twice only when a program ends a range twice; then the first end stands. */
static sqlite3_stmt *prepare_insert(const struct row_batch *batch)
{
	sqlite3_str *values = sqlite3_str_new(batch->db);

	for (int row = 0; row < batch->count; row++) {
		sqlite3_str_appendall(values, row ? ",(?" : "(?");
		for (int column = 1; column < batch->table->column_count; column++)
			sqlite3_str_appendall(values, ",?");
		sqlite3_str_appendall(values, ")");
	}

	sqlite3_stmt *insert = database_prepare(batch->db, "INSERT OR IGNORE INTO %s VALUES %s",
						batch->table->name, sqlite3_str_value(values));

	sqlite3_free(sqlite3_str_finish(values));
	return insert;
}

static void bind_rows(const struct row_batch *batch, sqlite3_stmt *insert)
{
	const struct table *table = batch->table;
	const union cell *cell = batch->cells;
	int parameter = 1;

	for (int row = 0; row < batch->count; row++) {
		for (int column = 0; column < table->column_count; column++, cell++, parameter++) {
			enum column_type type = table->columns[column].type;

			if (type == COLUMN_TEXT)
				sqlite3_bind_text(insert, parameter, cell->text, -1, free);
			else if (type == COLUMN_REAL)
				sqlite3_bind_double(insert, parameter, cell->real);
			else if (cell->integer == RECORD_NULL)
				sqlite3_bind_null(insert, parameter);
			else
				sqlite3_bind_int64(insert, parameter, cell->integer);
		}
	}
}

int row_batch_flush(struct row_batch *batch)
{
	if (batch->count && !batch->failed) {
		bool is_full = batch->count == batch->capacity;
		AUTO_FINALIZE sqlite3_stmt *partial_insert = is_full ? NULL : prepare_insert(batch);

		if (is_full && !batch->full_insert)
			batch->full_insert = prepare_insert(batch);

		sqlite3_stmt *insert = is_full ? batch->full_insert : partial_insert;

		if (insert)
			bind_rows(batch, insert);
		batch->failed = database_step(insert) < 0;
		sqlite3_reset(insert);
	}
	batch->count = 0;
	return batch->failed ? -1 : 0;
}

int row_batch_finish(struct row_batch *batch)
{
	int result = row_batch_flush(batch);

	sqlite3_finalize(batch->full_insert);
	free(batch->cells);
	*batch = (struct row_batch){0};
	return result;
}
