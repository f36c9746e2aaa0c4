/* The short way for the rows of a table that has only a few integers, as the large ones do. Their
 * bytes are those of row_format.h. */
#pragma once

#include "report/store/rows.h"
#include "report/store/tree_reader.h"

/* Codes 1 to 6 are integers. */
enum value_code {
	CODE_NULL = 0,
	CODE_REAL = 7,
	CODE_ZERO = 8,
	CODE_ONE = 9,
	CODE_TEXT = 13, /* plus twice the length */
};

enum {
	/* So many codes stay in two registers. */
	FEW_COLUMNS = 2 * sizeof(uint64_t),
};

static const uint8_t bytes_of_code[CODE_ONE + 1] = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0};

/* By how many bits an integer that is not negative has. */
static const uint8_t code_of_bits[64] = {
	CODE_ZERO,	 CODE_ONE,	  [2 ... 7] = 1,   [8 ... 15] = 2,
	[16 ... 23] = 3, [24 ... 31] = 4, [32 ... 47] = 5, [48 ... 63] = 6,
};

static inline uint8_t integer_code(int64_t value)
{
	if (__builtin_expect(value < 0, false)) {
		if (value == RECORD_NULL)
			return CODE_NULL;
		value = ~value | 2;
	}
	return code_of_bits[63 ^ __builtin_clzll((uint64_t)value * 2 + 1)];
}

static inline int64_t integer_of_bytes(const uint8_t *in, size_t bytes)
{
	return (int64_t)big_endian_get(in, sizeof(int64_t)) >> (64 - 8 * bytes);
}

static inline bool has_few_integers(const struct table *table)
{
	for (int index = 0; index < table->column_count; index++)
		if (table->columns[index].type > COLUMN_INT)
			return false;
	return table->column_count <= FEW_COLUMNS;
}

/* How far before its end integer_row_put() may write. */
#define INTEGER_ROW_ROOM(count) ((count) * sizeof(int64_t) + FEW_COLUMNS + 1)

_Static_assert(INTEGER_ROW_ROOM(FEW_COLUMNS) <= SHORT_ROW_BYTES, "such a row is short");

/* Writes a row backwards from its end, which is how a leaf fills, and returns its start. */
static inline uint8_t *integer_row_put(uint8_t *out, const union cell *cells, size_t count,
				       bool has_key)
{
	uint64_t codes[2] = {0}; /* the last column's is the lowest, and a key's is CODE_NULL */

#pragma GCC unroll FEW_COLUMNS
	for (size_t done = 0; done < FEW_COLUMNS; done++) {
		if (done == count - has_key)
			break;

		int64_t value = cells[count - 1 - done].integer;
		uint64_t code = CODE_ZERO + (uint64_t)value;

		/* Many columns are mostly 0 or 1, which have no bytes. */
		if ((uint64_t)value > 1) {
			code = integer_code(value);
			big_endian_put_over(out - 8, (uint64_t)value, 8);
			out -= bytes_of_code[code];
		}
		codes[done / 8] |= code << done % 8 * 8;
	}
	big_endian_put_over(out - 8, codes[0], 8);
	big_endian_put_over(out - 16, codes[1], 8);
	out -= count + 1;
	*out = (uint8_t)(count + 1);
	return out;
}

/* Returns false unless the row is just so many integers. Then row_decode() must judge it. */
static inline bool integer_row_take(const struct tree_row *row, union cell *cells, size_t count,
				    bool has_key)
{
	const uint8_t *codes = row->bytes + 1;
	const uint8_t *in = codes + count;

	if (*row->bytes != count + 1 || (has_key && *codes != CODE_NULL))
		return false;
	cells->integer = row->key;
	cells += has_key;
	codes += has_key;
#pragma GCC unroll FEW_COLUMNS
	for (size_t index = 0; index < FEW_COLUMNS; index++) {
		if (index == count - has_key)
			break;

		size_t code = codes[index];

		if (code - 1 < CODE_REAL - 1) {
			cells[index].integer = integer_of_bytes(in, bytes_of_code[code]);
			in += bytes_of_code[code];
		} else if (code == CODE_ZERO || code == CODE_ONE) {
			cells[index].integer = (int64_t)code - CODE_ZERO;
		} else if (code == CODE_NULL) {
			cells[index].integer = RECORD_NULL;
		} else {
			return false;
		}
	}
	return in == row->bytes + row->size;
}
