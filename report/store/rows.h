/* Inserts rows many to a statement, which takes less than half the time of one by one. */
#pragma once

#include <stddef.h>

#include "report/catalog.h"
#include "report/store/database.h"

enum {
	MAX_TABLE_COLUMNS = RECORD_MAX_FIELDS + 2,
};

/* By the column's type. RECORD_NULL, NaN and NULL become SQL's NULL. */
union cell {
	int64_t integer;
	double real;
	char *text; /* the batch frees it */
};

struct row_batch {
	sqlite3 *db;
	const struct table *table;
	int (*sink)(struct row_batch *batch); /* takes the rows; a loader sets its own */
	sqlite3_stmt *inserts[2];	      /* with the keys, and without */
	int64_t greatest_key;
	union cell *cells;
	int capacity;
	int count;
	bool failed; /* fail() has the cause; later rows are dropped */
};

const struct table *catalog_table(const char *name);
/* For a name that may be no table's: NULL then. */
const struct table *catalog_find_table(const char *name);

/* Readies a connection for batches. Drafts are ready. */
void rows_register(sqlite3 *db);

/* A table with a key must start empty, and get no rows but the batch's until it is finished. */
void row_batch_init(struct row_batch *batch, sqlite3 *db, const struct table *table);

/* Inserts what has been added. Returns -1 if this or an earlier insert failed. */
int row_batch_flush(struct row_batch *batch);

/* Flushes, and frees what the batch holds. */
int row_batch_finish(struct row_batch *batch);

/* Adds a row, with copies of its texts, and returns its cells. */
union cell *row_batch_add_copy(struct row_batch *batch, const union cell *cells);

/* A new row's cells, all of which the caller fills. */
static inline union cell *row_batch_add(struct row_batch *batch)
{
	if (batch->count == batch->capacity)
		row_batch_flush(batch);
	return batch->cells + (ptrdiff_t)batch->count++ * batch->table->column_count;
}
