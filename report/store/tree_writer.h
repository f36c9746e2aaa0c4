/* Builds a table's tree (pages.h) from rows in the order of their keys, at the end of the file. */
#pragma once

#include "report/store/pages.h"

/* `root` is the page of a table that is empty. */
struct tree_writer *tree_writer_new(struct page_file *pages, uint32_t root);

/* 0 before the first row. */
int64_t tree_last_key(const struct tree_writer *tree);

/* The key must be greater than the last. */
int tree_append(struct tree_writer *tree, int64_t key, const uint8_t *row, size_t bytes);

/* Writes the rest, which makes the rows the table's. */
int tree_complete(struct tree_writer *tree);

void tree_writer_free(struct tree_writer *tree);
