/* Reads a table's tree (pages.h). The file may be damaged: no read leaves a buffer, and since keys
 * must grow, no walk is endless. */
#pragma once

#include "report/store/pages.h"

/* Its bytes are followed by SLACK_BYTES, and last until the reader's next call. */
struct tree_row {
	int64_t key;
	const uint8_t *bytes;
	size_t size;
};

struct tree_reader *tree_reader_new(const struct page_file *pages, uint32_t root);
void tree_reader_free(struct tree_reader *tree);

/* These return 1 for a row, 0 for none, or -1. A reader is for one of them alone, but
 * tree_next() may go on from a row that tree_find() found. */
int tree_next(struct tree_reader *tree, struct tree_row *row);
int tree_last(struct tree_reader *tree, struct tree_row *row);
/* It is quickest for a key near the last one. */
int tree_find(struct tree_reader *tree, int64_t key, struct tree_row *row);
