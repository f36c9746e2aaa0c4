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

/* A row's codes, which so stay in registers. */
typedef unsigned __int128 code_list;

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
	return (size_t)table->column_count <= sizeof(code_list);
}

/* How far before its end integer_row_put() may write. */
#define INTEGER_ROW_ROOM(count) ((count) * sizeof(int64_t) + sizeof(code_list) + 1)

_Static_assert(INTEGER_ROW_ROOM(sizeof(code_list)) <= SHORT_ROW_BYTES, "such a row is short");

/* Writes a row backwards from its end, which is how a leaf fills, and returns its start. */
static inline uint8_t *integer_row_put(uint8_t *out, const union cell *cells, size_t count,
				       bool has_key)
{
	code_list codes = 0;

	for (size_t index = count; index-- > has_key;) {
		int64_t value = cells[index].integer;
		uint8_t code = integer_code(value);

		big_endian_put_over(out - sizeof(value), (uint64_t)value, sizeof(value));
		out -= bytes_of_code[code];
		codes = codes << 8 | code;
	}
	/* What is shifted in is the key's CODE_NULL. */
	codes <<= 8 * ((sizeof(codes) - count + has_key) % sizeof(codes));

	uint64_t halves[] = {htole64((uint64_t)codes), htole64((uint64_t)(codes >> 64))};

	memcpy(out - sizeof(halves), halves, sizeof(*halves));
	memcpy(out - sizeof(*halves), halves + 1, sizeof(*halves));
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
	for (size_t index = has_key; index < count; index++) {
		size_t code = codes[index];

		if (code > CODE_NULL && code < CODE_REAL) {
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
