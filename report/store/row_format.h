/* A row as SQLite stores it: the size of its header, a code for each value's type and size, and
 * then the values. A key's value is NULL, since the tree has it. */
#pragma once

#include "base/memory.h"
#include "report/store/rows.h"
#include "report/store/tree_reader.h"

typedef VECTOR(uint8_t) row_bytes;

/* Replaces what `row` holds. */
void row_encode(const struct table *table, const union cell *cells, row_bytes *row);

/* Columns that the row lacks are NULL, and further ones are passed over: another release may have
 * written it. A text cell must be NULL or allocated, and is so afterwards. */
int row_decode(const struct table *table, const struct tree_row *row, union cell *cells);
