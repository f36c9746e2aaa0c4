/* SQLite and the loader take turns at one file, and never write it at the same time.
 *
 * loader_begin() commits, so that the file holds the whole schema, and has SQLite give up its lock.
 * Each table then gets a tree writer (tree_writer.c) when it is first asked for. Its rows gather in
 * a batch, and are encoded and appended when that is full. A table without a key numbers its rows
 * as they come. In one with a key, a row that is out of order is a stray, and goes to a temporary
 * table.
 *
 * loader_finish() completes the trees, and writes the new size and a new change count in the file's
 * header. When SQLite takes its lock again it sees that count, and drops the pages that it had
 * cached. Last, it inserts the strays itself.
 *
 * That a table is the catalog's, is in the draft and starts empty is the caller's duty, and
 * asserted. So is that a tree gets only rising keys. What rests on SQLite or on a file is checked
 * instead: that SQLite has not written in between, that it agrees on the size afterwards, and that
 * the keys of an appended file rise. After any failure, later rows are dropped and the draft is
 * good for nothing.
 *
 * A row in order costs its encoding and a copy, and a stray two inserts by SQLite. Each table in
 * use takes a batch and a tree writer, about 300 KiB.
 */
#include "report/store/loader.h"

#include <assert.h>

#include "base/failure.h"
#include "report/store/integer_rows.h"
#include "report/store/report.h"
#include "report/store/row_format.h"
#include "report/store/tree_writer.h"

struct loaded_table {
	struct row_batch batch; /* first, so that its sink finds the rest */
	struct tree_writer *tree;
	struct open_page *leaf;
	bool has_few_integers;
	row_bytes row;
	/* The temporary table of the rows that came out of order. */
	char *stray_name;
	struct table stray_table;
	struct row_batch strays;
};

struct loader {
	sqlite3 *db;
	bool is_nameless; /* then it may have no file, and SQLite inserts all rows */
	bool failed;
	struct table_file file;
	struct loaded_table *tables; /* by the catalog's */
};

/* Only when it takes its lock anew does SQLite look whether the file has changed; and it gives the
 * lock up only after a transaction that read the file. */
struct loader *loader_begin(sqlite3 *db)
{
	struct loader *loader = allocate(1, sizeof(*loader));
	const char *path = sqlite3_db_filename(db, "main");

	loader->db = db;
	loader->tables = allocate((size_t)catalog_table_count, sizeof(*loader->tables));
	loader->is_nameless = !path || !*path;
	loader->failed =
		!loader->is_nameless &&
		(database_run(
			 db,
			 "PRAGMA locking_mode = NORMAL; PRAGMA main.page_count; COMMIT; BEGIN") <
			 0 ||
		 table_file_open(&loader->file, db) < 0);
	return loader;
}

static int add_stray(struct loaded_table *loaded, const union cell *cells)
{
	const struct table *table = loaded->batch.table;

	if (!loaded->stray_name) {
		loaded->stray_table = *table;
		loaded->stray_table.name = loaded->stray_name =
			format_text("temp.strays%s", table->name);
		row_batch_init(&loaded->strays, loaded->batch.db, &loaded->stray_table);
		if (database_run(loaded->batch.db, "CREATE TABLE %s (%z)", loaded->stray_name,
				 report_table_columns(table)) < 0)
			return -1;
	}
	row_batch_add_copy(&loaded->strays, cells);
	return loaded->strays.failed ? -1 : 0;
}

/* Writes rows straight into the open leaf for as long as it takes them. Returns the next row. */
static const union cell *fill_leaf(struct loaded_table *loaded, const union cell *cells,
				   const union cell *end)
{
	struct open_page leaf = *loaded->leaf;
	size_t width = (size_t)loaded->batch.table->column_count;
	bool has_key = loaded->batch.table->columns->is_key;

	for (; cells < end; cells += width) {
		int64_t key = has_key ? cells->integer : leaf.last_key + 1;

		if (!leaf_takes(&leaf, key, INTEGER_ROW_ROOM(width)))
			break;
		leaf_add(&leaf, key, integer_row_put(leaf.first_cell, cells, width, has_key));
	}
	*loaded->leaf = leaf;
	return cells;
}

static int write_row(struct loaded_table *loaded, const union cell *cells)
{
	const struct table *table = loaded->batch.table;
	int64_t key = table->columns->is_key ? cells->integer : loaded->leaf->last_key + 1;

	if (key <= loaded->leaf->last_key)
		return add_stray(loaded, cells);
	row_encode(table, cells, &loaded->row);
	return tree_append(loaded->tree, key, loaded->row.items, loaded->row.count);
}

static int write_rows(struct row_batch *batch)
{
	struct loaded_table *loaded = (struct loaded_table *)batch;
	ptrdiff_t width = batch->table->column_count;
	const union cell *end = batch->cells + batch->count * width;

	for (const union cell *cells = batch->cells; cells < end; cells += width) {
		if (loaded->has_few_integers && (cells = fill_leaf(loaded, cells, end)) == end)
			break;
		if (write_row(loaded, cells) < 0)
			return -1;
	}
	return 0;
}

static int start_tree(struct loader *loader, struct loaded_table *loaded)
{
	const struct table *table = loaded->batch.table;
	uint32_t root = table_file_root(&loader->file, table);
	int has_rows = table_file_has_rows(&loader->file, table);

	assert(root && has_rows <= 0);
	loaded->tree = tree_writer_new(&loader->file.pages, root);
	loaded->leaf = tree_open_leaf(loaded->tree);
	loaded->has_few_integers = has_few_integers(table);
	loaded->batch.sink = write_rows;
	return has_rows;
}

struct row_batch *loader_batch(struct loader *loader, const struct table *table)
{
	assert(table >= catalog_tables && table < catalog_tables + catalog_table_count);

	struct loaded_table *loaded = &loader->tables[table - catalog_tables];

	if (!loaded->batch.table) {
		row_batch_init(&loaded->batch, loader->db, table);
		loaded->batch.failed =
			loader->failed || (!loader->is_nameless && start_tree(loader, loaded) < 0);
	}
	return &loaded->batch;
}

/* The batch is empty. */
static inline int append_stored(struct loaded_table *loaded, const struct tree_row *row)
{
	struct open_page *leaf = loaded->leaf;
	int64_t key = loaded->batch.table->columns->is_key ? row->key : leaf->last_key + 1;

	if (leaf_takes(leaf, key, row->size)) {
		leaf_add(leaf, key, memcpy(leaf->first_cell - row->size, row->bytes, row->size));
		return 0;
	}
	return key > leaf->last_key ? tree_append(loaded->tree, key, row->bytes, row->size)
				    : pages_damaged();
}

int loader_add_scanned(struct row_batch *batch, const struct scanner *scanner, int64_t key_shift)
{
	struct loaded_table *loaded = (struct loaded_table *)batch;
	struct tree_row row = {scanner->row.key + key_shift, scanner->row.bytes, scanner->row.size};

	assert(batch->table->columns->is_key);
	if (scanner->is_integer_row && batch->count)
		row_batch_flush(batch);
	if (scanner->is_integer_row && loaded->tree && row.key > loaded->leaf->last_key)
		batch->failed = batch->failed || append_stored(loaded, &row) < 0;
	else
		row_batch_add_copy(batch, scanner->cells)->integer = row.key;
	return -batch->failed;
}

int loader_append_all(struct loader *loader, const struct table_file *file,
		      const struct table *table)
{
	AUTO_CLOSE_SCANNER struct scanner scanner = scanner_open(file, table);
	struct loaded_table *loaded = &loader->tables[table - catalog_tables];
	struct tree_row row;
	int result = scanner.tree ? tree_next(scanner.tree, &row) : 0;

	assert(!loader->is_nameless);
	if (result > 0 && row_batch_flush(loader_batch(loader, table)) < 0)
		return -1;
	while (result > 0)
		result = append_stored(loaded, &row) ?: tree_next(scanner.tree, &row);
	return result;
}

static int complete_table(struct loaded_table *loaded, int result)
{
	loaded->batch.failed |= result < 0;
	if (row_batch_finish(&loaded->batch) < 0)
		result = result ?: -1;
	if (result == 0 && loaded->tree)
		result = tree_complete(loaded->tree);
	loaded->strays.failed |= result < 0;
	if (row_batch_finish(&loaded->strays) < 0)
		result = result ?: -1;
	tree_writer_free(loaded->tree);
	free(loaded->row.items);
	return result;
}

/* Were SQLite to miss the change, it would write over the new pages. */
static int hand_back(struct loader *loader)
{
	int64_t page_count;

	if (database_run(loader->db, "COMMIT") < 0 || pages_publish(&loader->file.pages) < 0 ||
	    database_run(loader->db, "PRAGMA locking_mode = EXCLUSIVE; BEGIN") < 0 ||
	    database_integer(loader->db, &page_count, "PRAGMA main.page_count") < 0)
		return -1;
	return page_count == loader->file.pages.page_count ? 0 : database_fail_with(SQLITE_MISUSE);
}

int loader_finish(struct loader *loader, int result)
{
	result = result ?: -loader->failed;
	for (int index = 0; index < catalog_table_count; index++)
		result = complete_table(&loader->tables[index], result);
	if (result == 0 && !loader->is_nameless)
		result = hand_back(loader);
	for (int index = 0; index < catalog_table_count; index++) {
		char *strays = loader->tables[index].stray_name;

		if (result == 0 && strays)
			result = database_run(
				loader->db,
				"INSERT OR IGNORE INTO main.%s SELECT * FROM %s; DROP TABLE %s",
				catalog_tables[index].name, strays, strays);
		free(strays);
	}
	table_file_close(&loader->file);
	free(loader->tables);
	free(loader);
	return result;
}
