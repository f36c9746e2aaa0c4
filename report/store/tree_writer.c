/* Rows arrive in the order of their keys, so the tree is built from the bottom up, and no page is
 * ever split, read back or written twice.
 *
 * One page is open at a time. Rows are added to it until the next does not fit. It is then closed,
 * its greatest key is noted in `children`, and the next is opened. Closed pages wait in a buffer,
 * the run, and get their numbers at the file's end only when that is written. So a table's pages
 * lie together even while many tables grow at once. Only the rest of a long row is written straight
 * away, to its overflow pages.
 *
 * At the end, the leaves in `children` are shared out among inner pages. Those join `children` as
 * the next level, and so on until one page holds a whole level. That page, or the only leaf, is
 * written last, over the table's empty root. Until then the file's schema leads to none of the new
 * pages.
 *
 * These hold, and are asserted:
 *
 * - Keys rise strictly, within a page and from each page to the next of its level.
 * - In the open page, the cells' offsets grow up and the cells grow down, and the two never cross.
 * - No closed page is empty, and an inner page has two children or more. SQLite takes anything else
 *   for damage.
 * - The run has room for the open page, and its closed pages are the last of `children`.
 * - A page has its number before its parent is filled.
 *
 * A row costs one copy of its bytes, and there is about one write for each RUN_BYTES. The memory is
 * the run, and 16 bytes for each page. Inner pages add about one in 70 at the smallest page size.
 */
#include "report/store/tree_writer.h"

#include <sys/param.h>

#include "base/memory.h"

enum {
	/* Written together, so that a table's pages lie together. */
	RUN_BYTES = 256 * 1024,
	INNER_CELL_MAX_BYTES = CELL_OFFSET_BYTES + PAGE_NUMBER_BYTES + KEY_MAX_BYTES,
};

struct child {
	uint32_t page; /* 0 while it is in the run */
	int64_t last_key;
};

struct tree_writer {
	struct page_file *pages;
	uint32_t root;
	VECTOR(struct child) children; /* the full pages, level after level */

	uint8_t *run; /* full pages, and then the open one */
	uint32_t run_pages;
	struct open_page page;
};

static size_t header_bytes(const struct open_page *page)
{
	return page->start[AT_KIND] == PAGE_LEAF ? LEAF_HEADER_BYTES : INNER_HEADER_BYTES;
}

static size_t cell_count(const struct open_page *page)
{
	return ((size_t)(page->next_offset - page->start) - header_bytes(page)) / CELL_OFFSET_BYTES;
}

static void open_page(struct tree_writer *tree, enum page_kind kind)
{
	struct open_page *page = &tree->page;

	assert(tree->run_pages < RUN_BYTES / tree->pages->page_bytes);
	page->start = tree->run + (size_t)tree->run_pages * tree->pages->page_bytes;
	page->first_cell = page->start + tree->pages->usable_bytes;
	memset(page->start, 0, INNER_HEADER_BYTES);
	memset(page->first_cell, 0, tree->pages->page_bytes - tree->pages->usable_bytes);
	page->start[AT_KIND] = kind;
	page->next_offset = page->start + header_bytes(page);
}

static uint8_t *add_cell(struct tree_writer *tree, size_t bytes)
{
	page_add_cell(&tree->page, tree->page.first_cell - bytes);
	return tree->page.first_cell;
}

static void complete_page(const struct open_page *page)
{
	big_endian_put(page->start + AT_CELL_COUNT, cell_count(page), 2);
	big_endian_put(page->start + AT_FIRST_CELL, (uint64_t)(page->first_cell - page->start), 2);
	memset(page->next_offset, 0, (size_t)(page->first_cell - page->next_offset));
}

static int write_run(struct tree_writer *tree)
{
	assert(tree->run_pages <= tree->children.count);

	uint32_t count = tree->run_pages;
	struct child *children = tree->children.items + tree->children.count - count;

	tree->run_pages = 0;
	for (uint32_t index = 0; index < count; index++)
		children[index].page = pages_take(tree->pages);
	for (uint32_t first = 0, end = 1; first < count; end++) {
		if (end < count && children[end].page == children[end - 1].page + 1)
			continue;
		if (pages_write(tree->pages, children[first].page, end - first,
				tree->run + (size_t)first * tree->pages->page_bytes) < 0)
			return -1;
		first = end;
	}
	return 0;
}

static int close_page(struct tree_writer *tree, int64_t last_key)
{
	assert(cell_count(&tree->page));
	complete_page(&tree->page);
	*vector_push(&tree->children) = (struct child){0, last_key};

	/* The kernel takes writes more quickly that start and end at round offsets. */
	uint32_t run_room = RUN_BYTES / tree->pages->page_bytes;

	return ++tree->run_pages >= run_room - tree->pages->page_count % run_room ? write_run(tree)
										  : 0;
}

struct tree_writer *tree_writer_new(struct page_file *pages, uint32_t root)
{
	struct tree_writer *tree = allocate(1, sizeof(*tree));

	/* Page 1 is the schema's, and has the file's header too. */
	assert(root > 1);
	*tree = (struct tree_writer){
		.pages = pages, .root = root, .run = must_have(malloc(RUN_BYTES))};
	open_page(tree, PAGE_LEAF);
	return tree;
}

struct open_page *tree_open_leaf(struct tree_writer *tree)
{
	return &tree->page;
}

/* Each page starts with the number of the next. The first one's goes to `pointer`. */
static int write_overflow(struct page_file *pages, const uint8_t *rest, size_t bytes,
			  uint8_t *pointer)
{
	size_t room = pages->usable_bytes - PAGE_NUMBER_BYTES;
	AUTO_FREE uint8_t *page = allocate(pages->page_bytes, 1);
	uint32_t number = pages_take(pages);

	big_endian_put(pointer, number, PAGE_NUMBER_BYTES);
	for (size_t done = 0; number; done += room) {
		uint32_t next = bytes - done > room ? pages_take(pages) : 0;

		memset(page, 0, pages->page_bytes);
		big_endian_put(page, next, PAGE_NUMBER_BYTES);
		memcpy(page + PAGE_NUMBER_BYTES, rest + done, MIN(bytes - done, room));
		if (pages_write(pages, number, 1, page) < 0)
			return -1;
		number = next;
	}
	return 0;
}

int tree_append(struct tree_writer *tree, int64_t key, const uint8_t *row, size_t bytes)
{
	size_t local = pages_local_bytes(tree->pages, bytes);
	size_t cell_bytes = page_varint_bytes(bytes) + page_varint_bytes((uint64_t)key) + local +
			    (local < bytes ? PAGE_NUMBER_BYTES : 0);

	assert(key > tree->page.last_key && tree->page.start[AT_KIND] == PAGE_LEAF);
	if ((size_t)(tree->page.first_cell - tree->page.next_offset) <
	    cell_bytes + CELL_OFFSET_BYTES) {
		int result = close_page(tree, tree->page.last_key);

		open_page(tree, PAGE_LEAF);
		if (result < 0)
			return -1;
	}

	uint8_t *out = page_varint_put(add_cell(tree, cell_bytes), bytes);

	out = mempcpy(page_varint_put(out, (uint64_t)key), row, local);
	tree->page.last_key = key;
	return local < bytes ? write_overflow(tree->pages, row + local, bytes - local, out) : 0;
}

static void fill_inner_page(struct tree_writer *tree, size_t first, size_t end)
{
	const struct child *last = &tree->children.items[end - 1];

	assert(end - first >= 2 && last->page);
	open_page(tree, PAGE_INNER);
	for (const struct child *child = &tree->children.items[first]; child < last; child++) {
		uint64_t key = (uint64_t)child->last_key;
		uint8_t *cell = add_cell(tree, PAGE_NUMBER_BYTES + page_varint_bytes(key));

		assert(child->page && child->last_key < child[1].last_key);
		big_endian_put(cell, child->page, PAGE_NUMBER_BYTES);
		page_varint_put(cell + PAGE_NUMBER_BYTES, key);
	}
	big_endian_put(tree->page.start + AT_LAST_CHILD, last->page, PAGE_NUMBER_BYTES);
}

/* Leaves the root as the open page. Children are shared out evenly, since no page may have only
 * one. */
static int add_inner_levels(struct tree_writer *tree)
{
	size_t room = (tree->pages->usable_bytes - INNER_HEADER_BYTES) / INNER_CELL_MAX_BYTES;
	size_t first = 0;

	while (write_run(tree) == 0) {
		size_t count = tree->children.count - first;
		size_t parents = (count + room - 1) / room;

		for (size_t parent = 0; parent < parents; parent++) {
			size_t end = first + count * (parent + 1) / parents;

			fill_inner_page(tree, first + count * parent / parents, end);
			if (parents == 1)
				return 0;
			if (close_page(tree, tree->children.items[end - 1].last_key) < 0)
				return -1;
		}
		first += count;
	}
	return -1;
}

int tree_complete(struct tree_writer *tree)
{
	if (tree->children.count &&
	    (close_page(tree, tree->page.last_key) ?: add_inner_levels(tree)) < 0)
		return -1;
	complete_page(&tree->page);
	return pages_write(tree->pages, tree->root, 1, tree->page.start);
}

void tree_writer_free(struct tree_writer *tree)
{
	if (!tree)
		return;
	free(tree->children.items);
	free(tree->run);
	free(tree);
}
