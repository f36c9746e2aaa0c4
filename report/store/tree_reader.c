#include "report/store/tree_reader.h"

#include <sys/param.h>

#include "base/memory.h"

enum {
	/* SQLite's own limits. */
	MAX_DEPTH = 20,
	MAX_ROW_BYTES = 1000 * 1000 * 1000,
	/* Read together. */
	WINDOW_BYTES = 32 * 1024,
};

/* A page on the way from the root to a leaf. */
struct level {
	uint32_t number; /* 0 if there is none */
	bool is_leaf;
	const uint8_t *page; /* a leaf stays in the window */
	const uint8_t *header;
	const uint8_t *offsets;
	uint32_t cell_count;
	uint32_t next_cell;
	uint8_t *copy;
};

struct tree_reader {
	const struct page_file *pages;
	uint32_t root;
	struct level levels[MAX_DEPTH];
	struct level *leaf; /* NULL before the first call */
	int64_t last_key;
	/* The keys that lead to the leaf are above the first of these, and at most the second. */
	int64_t leaf_keys[2];

	uint8_t *window;
	uint32_t window_first;
	uint32_t window_pages;
	uint8_t *long_row;
};

struct tree_reader *tree_reader_new(const struct page_file *pages, uint32_t root)
{
	struct tree_reader *tree = allocate(1, sizeof(*tree));

	*tree = (struct tree_reader){
		.pages = pages,
		.root = root,
		.last_key = INT64_MIN,
		.window = must_have(malloc(MAX(WINDOW_BYTES, pages->page_bytes) + SLACK_BYTES))};
	return tree;
}

void tree_reader_free(struct tree_reader *tree)
{
	if (!tree)
		return;
	for (int depth = 0; depth < MAX_DEPTH; depth++)
		free(tree->levels[depth].copy);
	free(tree->window);
	free(tree->long_row);
	free(tree);
}

/* Most tables are only a root, so nothing is read along with that. */
static const uint8_t *fetch_page(struct tree_reader *tree, uint32_t number)
{
	const struct page_file *pages = tree->pages;

	if (!number || number > pages->page_count) {
		pages_damaged();
		return NULL;
	}
	if (number - tree->window_first >= tree->window_pages) {
		uint32_t wanted = number == tree->root ? 1 : WINDOW_BYTES / pages->page_bytes;
		uint32_t count = MIN(MAX(wanted, 1), pages->page_count - number + 1);

		tree->window_pages = 0;
		if (pages_read(pages, number, count, tree->window) < 0)
			return NULL;
		memset(tree->window + (size_t)count * pages->page_bytes, 0, SLACK_BYTES);
		tree->window_first = number;
		tree->window_pages = count;
	}
	return tree->window + (size_t)(number - tree->window_first) * pages->page_bytes;
}

static int enter_page(struct tree_reader *tree, struct level *level, uint32_t number)
{
	if (level == tree->levels + MAX_DEPTH)
		return pages_damaged();
	level->next_cell = 0;
	if (number && level->number == number && !level->is_leaf)
		return 0;

	uint32_t page_bytes = tree->pages->page_bytes;
	size_t start = number == 1 ? FILE_HEADER_BYTES : 0;
	const uint8_t *page = fetch_page(tree, number);

	level->number = 0;
	if (!page)
		return -1;
	level->is_leaf = page[start + AT_KIND] == PAGE_LEAF;
	if (!level->is_leaf) {
		level->copy = level->copy ?: allocate(page_bytes + SLACK_BYTES, 1);
		page = memcpy(level->copy, page, page_bytes);
	}
	level->page = page;
	level->header = page + start;
	level->offsets = level->header + (level->is_leaf ? LEAF_HEADER_BYTES : INNER_HEADER_BYTES);
	level->cell_count = (uint32_t)big_endian_get(level->header + AT_CELL_COUNT, 2);
	if ((!level->is_leaf && level->header[AT_KIND] != PAGE_INNER) ||
	    (!level->cell_count && level > tree->levels) ||
	    (size_t)(level->offsets - page) + (size_t)level->cell_count * CELL_OFFSET_BYTES >
		    tree->pages->usable_bytes)
		return pages_damaged();
	level->number = number;
	return 0;
}

/* An offset past the page gives the page's end, where accept_row() and enter_page() find fault. */
static inline const uint8_t *cell_at(const struct tree_reader *tree, const struct level *level,
				     uint32_t index)
{
	uint16_t offset;

	memcpy(&offset, level->offsets + (size_t)index * CELL_OFFSET_BYTES, CELL_OFFSET_BYTES);
	return level->page + MIN(be16toh(offset), tree->pages->usable_bytes);
}

static inline int64_t key_at(const struct tree_reader *tree, const struct level *level,
			     uint32_t index)
{
	const uint8_t *cell = cell_at(tree, level, index);

	if (level->is_leaf)
		page_varint_take(&cell);
	else
		cell += PAGE_NUMBER_BYTES;
	return (int64_t)page_varint_take(&cell);
}

static uint32_t child_at(const struct tree_reader *tree, const struct level *level, uint32_t index)
{
	const uint8_t *child = index < level->cell_count ? cell_at(tree, level, index)
							 : level->header + AT_LAST_CHILD;

	return (uint32_t)big_endian_get(child, PAGE_NUMBER_BYTES);
}

static int enter_next_child(struct tree_reader *tree, struct level *level)
{
	return enter_page(tree, level + 1, child_at(tree, level, level->next_cell++));
}

/* Other tables' pages lie between a table's own, and the kernel's read-ahead would fetch them too.
 */
static void expect_children(const struct tree_reader *tree, const struct level *level)
{
	for (uint32_t first = 0, end = 1; first <= level->cell_count; end++) {
		uint32_t page = child_at(tree, level, first);

		if (end <= level->cell_count && child_at(tree, level, end) == page + end - first)
			continue;
		pages_expect(tree->pages, page, end - first);
		first = end;
	}
}

static int read_long_row(struct tree_reader *tree, struct tree_row *row, size_t local)
{
	const struct page_file *pages = tree->pages;
	size_t room = pages->usable_bytes - PAGE_NUMBER_BYTES;
	uint64_t number = big_endian_get(row->bytes + local, PAGE_NUMBER_BYTES);

	if (row->size > MAX_ROW_BYTES || row->size / room > pages->page_count)
		return pages_damaged();

	AUTO_FREE uint8_t *page = allocate(pages->page_bytes, 1);

	free(tree->long_row);
	tree->long_row = allocate(row->size + SLACK_BYTES, 1);
	row->bytes = memcpy(tree->long_row, row->bytes, local);
	for (size_t done = local; done < row->size; done += room) {
		if (!number)
			return pages_damaged();
		if (pages_read(pages, (uint32_t)number, 1, page) < 0)
			return -1;
		memcpy(tree->long_row + done, page + PAGE_NUMBER_BYTES,
		       MIN(row->size - done, room));
		number = big_endian_get(page, PAGE_NUMBER_BYTES);
	}
	return 1;
}

__attribute__((noinline)) static int complete_row(struct tree_reader *tree, struct tree_row *row)
{
	size_t local = pages_local_bytes(tree->pages, row->size);
	size_t pointer_bytes = local < row->size ? PAGE_NUMBER_BYTES : 0;

	if ((size_t)(row->bytes - tree->leaf->page) + local + pointer_bytes >
	    tree->pages->usable_bytes)
		return pages_damaged();
	return pointer_bytes ? read_long_row(tree, row, local) : 1;
}

/* Starts on a row of the leaf. Only its key may be used before accept_row(). */
static inline __attribute__((always_inline)) void peek_row(const struct tree_reader *tree,
							   uint32_t index, struct tree_row *row)
{
	const uint8_t *cell = cell_at(tree, tree->leaf, index);
	size_t size = page_varint_take(&cell);
	int64_t key = (int64_t)page_varint_take(&cell);

	*row = (struct tree_row){key, cell, size};
}

static inline int accept_row(struct tree_reader *tree, uint32_t index, struct tree_row *row)
{
	tree->leaf->next_cell = index + 1;
	tree->last_key = row->key;
	if (row->size <= SHORT_ROW_BYTES &&
	    (size_t)(row->bytes - tree->leaf->page) + row->size <= tree->pages->usable_bytes)
		return 1;
	return complete_row(tree, row);
}

/* Returns 1 if there is a further leaf with rows, 0 if not, or -1. */
__attribute__((noinline)) static int enter_next_leaf(struct tree_reader *tree)
{
	struct level *level = tree->leaf ?: tree->levels;

	if (!tree->leaf) {
		if (enter_page(tree, level, tree->root) < 0)
			return -1;
	} else {
		do {
			if (level == tree->levels)
				return 0;
			level--;
		} while (level->next_cell > level->cell_count);
	}
	for (tree->leaf = NULL; !level->is_leaf; level++) {
		if (!level->next_cell && tree->pages->fetcher >= 0)
			expect_children(tree, level);
		if (enter_next_child(tree, level) < 0)
			return -1;
	}
	tree->leaf = level;
	return level->cell_count > 0;
}

int tree_next(struct tree_reader *tree, struct tree_row *row)
{
	int found = tree->leaf && tree->leaf->next_cell < tree->leaf->cell_count
			    ? 1
			    : enter_next_leaf(tree);

	if (found <= 0)
		return found;
	peek_row(tree, tree->leaf->next_cell, row);
	return row->key > tree->last_key ? accept_row(tree, tree->leaf->next_cell, row)
					 : pages_damaged();
}

/* The first cell whose key is not less, or else the cell count. */
static uint32_t search_page(const struct tree_reader *tree, const struct level *level, int64_t key)
{
	uint32_t low = 0;

	for (uint32_t high = level->cell_count; low < high;) {
		uint32_t middle = (low + high) / 2;

		if (key_at(tree, level, middle) < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int enter_leaf_of(struct tree_reader *tree, int64_t key)
{
	struct level *level = tree->levels;

	tree->leaf = NULL;
	tree->leaf_keys[0] = INT64_MIN;
	tree->leaf_keys[1] = INT64_MAX;
	if (enter_page(tree, level, tree->root) < 0)
		return -1;
	for (; !level->is_leaf; level++) {
		uint32_t index = level->next_cell = search_page(tree, level, key);

		if (index)
			tree->leaf_keys[0] = key_at(tree, level, index - 1);
		if (index < level->cell_count)
			tree->leaf_keys[1] = key_at(tree, level, index);
		if (enter_next_child(tree, level) < 0)
			return -1;
	}
	tree->leaf = level;
	return 0;
}

int tree_last(struct tree_reader *tree, struct tree_row *row)
{
	if (enter_leaf_of(tree, INT64_MAX) < 0)
		return -1;
	if (!tree->leaf->cell_count)
		return 0;
	peek_row(tree, tree->leaf->cell_count - 1, row);
	return accept_row(tree, tree->leaf->cell_count - 1, row);
}

static inline __attribute__((always_inline)) bool
peek_key(const struct tree_reader *tree, uint64_t index, int64_t key, struct tree_row *row)
{
	if (index >= tree->leaf->cell_count)
		return false;
	peek_row(tree, (uint32_t)index, row);
	return row->key == key;
}

/* As search_page(), but it first tries the place after the last row that was read. */
static inline uint32_t search_leaf(const struct tree_reader *tree, int64_t key)
{
	const struct level *leaf = tree->leaf;
	uint32_t next = leaf->next_cell;

	if (next && tree->last_key < key &&
	    (next == leaf->cell_count || key_at(tree, leaf, next) >= key))
		return next;
	return search_page(tree, leaf, key);
}

__attribute__((noinline)) static int search_tree(struct tree_reader *tree, int64_t key,
						 struct tree_row *row)
{
	if ((!tree->leaf || key <= tree->leaf_keys[0] || key > tree->leaf_keys[1]) &&
	    enter_leaf_of(tree, key) < 0)
		return -1;

	uint32_t index = search_leaf(tree, key);

	return peek_key(tree, index, key, row) ? accept_row(tree, index, row) : 0;
}

int tree_find(struct tree_reader *tree, int64_t key, struct tree_row *row)
{
	if (!tree->leaf)
		return search_tree(tree, key, row);

	/* Where it is if the keys have no gaps. */
	uint64_t index = tree->leaf->next_cell + ((uint64_t)key - (uint64_t)tree->last_key) - 1;

	return peek_key(tree, index, key, row) ? accept_row(tree, (uint32_t)index, row)
					       : search_tree(tree, key, row);
}
