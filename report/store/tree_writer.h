/* Builds a table's tree (pages.h) from rows in the order of their keys, at the end of the file. */
#pragma once

#include <assert.h>

#include "report/store/pages.h"

/* The page that is being filled. */
struct open_page {
	uint8_t *start;
	uint8_t *next_offset;
	uint8_t *first_cell;
	int64_t last_key; /* the tree's; 0 before the first row */
};

/* `root` is the page of a table that is empty. */
struct tree_writer *tree_writer_new(struct page_file *pages, uint32_t root);

/* It stays at one address. */
struct open_page *tree_open_leaf(struct tree_writer *tree);

/* The key must be greater than the last. */
int tree_append(struct tree_writer *tree, int64_t key, const uint8_t *row, size_t bytes);

/* Writes the rest, which makes the rows the table's. */
int tree_complete(struct tree_writer *tree);

void tree_writer_free(struct tree_writer *tree);

static inline void page_add_cell(struct open_page *page, uint8_t *cell)
{
	uint16_t offset = htobe16((uint16_t)(cell - page->start));

	page->next_offset = mempcpy(page->next_offset, &offset, CELL_OFFSET_BYTES);
	page->first_cell = cell;
	assert(page->next_offset <= cell);
}

/* Whether a row may be written straight before the leaf's first cell, and given to leaf_add(). */
static inline bool leaf_takes(const struct open_page *leaf, int64_t key, size_t bytes)
{
	return key > leaf->last_key && !(key >> 56) && bytes <= SHORT_ROW_BYTES &&
	       bytes + 2 * (size_t)KEY_MAX_BYTES + CELL_OFFSET_BYTES <=
		       (size_t)(leaf->first_cell - leaf->next_offset);
}

static inline void leaf_add(struct open_page *leaf, int64_t key, uint8_t *row)
{
	uint64_t bytes = (uint64_t)(leaf->first_cell - row);

	page_add_cell(leaf,
		      page_varint_put_before(page_varint_put_before(row, (uint64_t)key), bytes));
	leaf->last_key = key;
}
