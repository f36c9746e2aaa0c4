/* The pages of a database file, read and written past SQLite's engine, in the format that
 * sqlite.org/fileformat.html fixes for good. The engine takes 140 to 240 ns to append a row and
 * about as long to read one, which was three quarters of the time of converting and merging.
 *
 * Only tables with a rowid are handled. Such a table is a tree. A leaf has a header, then the
 * offsets of its cells, and at its end the cells: a row's size, its key and its bytes. What does
 * not fit goes to a chain of overflow pages. An inner page's cell is a child's page number and that
 * child's greatest key; its last child is in its header. Numbers are big-endian.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "report/store/database.h"

enum {
	FILE_HEADER_BYTES = 100, /* at the start of page 1 */
	PAGE_NUMBER_BYTES = 4,
	CELL_OFFSET_BYTES = 2,
	KEY_MAX_BYTES = 9,
	/* A row up to this size stays whole in its leaf, however small the pages. */
	SHORT_ROW_BYTES = 160,
	/* After each buffer, so that a short row is read before its bounds are checked. */
	SLACK_BYTES = SHORT_ROW_BYTES + 32,
};

enum page_kind {
	PAGE_INNER = 5,
	PAGE_LEAF = 13,
};

/* Offsets in a page. */
enum {
	AT_KIND = 0,
	AT_CELL_COUNT = 3,
	AT_FIRST_CELL = 5,
	AT_LAST_CHILD = 8,
	LEAF_HEADER_BYTES = 8,
	INNER_HEADER_BYTES = 12,
};

struct page_file {
	sqlite3_file *file; /* the connection's own */
	uint32_t page_bytes;
	uint32_t usable_bytes;
	uint32_t page_count;
	uint32_t change_count;
	int fetcher; /* -1, or a descriptor of the file through which a scan asks for pages early */
};

/* The size that the header of an open file gives it, or 0 if it gives none. */
int64_t pages_stated_bytes(int file);

/* The connection must have no uncommitted change. */
int page_file_open(struct page_file *pages, sqlite3 *db);

/* Pages are numbered from 1. */
int pages_read(const struct page_file *pages, uint32_t first, uint32_t count, uint8_t *bytes);
int pages_write(const struct page_file *pages, uint32_t first, uint32_t count,
		const uint8_t *bytes);

/* Has the kernel start to fetch them, through the fetcher. */
void pages_expect(const struct page_file *pages, uint32_t first, uint32_t count);

/* Adds a page, and returns its number. That is mostly one more than the last. */
uint32_t pages_take(struct page_file *pages);

/* Notes the new size in the file's header, and that SQLite must forget what it has cached. */
int pages_publish(struct page_file *pages);

/* Fails as SQLite does for a damaged file. */
int pages_damaged(void);

/* How much of a row stays in its leaf. */
static inline size_t pages_local_bytes(const struct page_file *pages, size_t row_bytes)
{
	size_t most = pages->usable_bytes - 35;

	if (row_bytes <= most)
		return row_bytes;

	size_t least = (pages->usable_bytes - 12) * 32 / 255 - 23;
	size_t even = least + (row_bytes - least) % (pages->usable_bytes - PAGE_NUMBER_BYTES);

	return even <= most ? even : least;
}

/* Both take 1 to 8 bytes, and touch 8. */
static inline uint64_t big_endian_get(const uint8_t *in, size_t bytes)
{
	uint64_t word;

	memcpy(&word, in, sizeof(word));
	return be64toh(word) >> (64 - 8 * bytes);
}

static inline void big_endian_put_over(uint8_t *out, uint64_t value, size_t bytes)
{
	uint64_t word = htobe64(value << (64 - 8 * bytes));

	memcpy(out, &word, sizeof(word));
}

static inline void big_endian_put(uint8_t *out, uint64_t value, size_t bytes)
{
	for (; bytes--; value >>= 8)
		out[bytes] = (uint8_t)value;
}

/* SQLite's varint has seven bits in each of up to eight bytes, and eight in a ninth. */
static inline size_t page_varint_bytes(uint64_t value)
{
	return value >> 56 ? KEY_MAX_BYTES : (size_t)(63 - __builtin_clzll(value | 1)) / 7 + 1;
}

static inline uint8_t *page_varint_put(uint8_t *out, uint64_t value)
{
	size_t bytes = page_varint_bytes(value);
	int last_bits = bytes == KEY_MAX_BYTES ? 8 : 7;

	out[bytes - 1] = (uint8_t)(value & ((1U << last_bits) - 1));
	value >>= last_bits;
	for (size_t index = bytes - 1; index--; value >>= 7)
		out[index] = (uint8_t)(value | 0x80);
	return out + bytes;
}

/* For a value of up to eight bytes. Returns its start. */
static inline uint8_t *page_varint_put_before(uint8_t *out, uint64_t value)
{
	*--out = value & 0x7f;
	while (value >>= 7)
		*--out = (uint8_t)(value | 0x80);
	return out;
}

static inline uint64_t page_varint_take(const uint8_t **in)
{
	uint64_t value = 0;

#pragma GCC unroll 8
	for (int index = 1; index < KEY_MAX_BYTES; index++) {
		uint8_t byte = *(*in)++;

		value = value << 7 | (byte & 0x7f);
		if (byte < 0x80)
			return value;
	}
	return value << 8 | *(*in)++;
}
