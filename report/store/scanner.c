#include "report/store/scanner.h"

#include "report/store/columns.h"
#include "report/store/integer_rows.h"
#include "report/store/row_format.h"

enum {
	SCHEMA_ROOT = 1,
};

enum schema_column {
	SCHEMA_TYPE,
	SCHEMA_NAME,
	SCHEMA_TABLE,
	SCHEMA_PAGE,
	SCHEMA_SQL,
	SCHEMA_COLUMNS,
};

static const struct column schema_columns[SCHEMA_COLUMNS] = {
	{"type", COLUMN_TEXT, false},	  {"name", COLUMN_TEXT, false},
	{"tbl_name", COLUMN_TEXT, false}, {"rootpage", COLUMN_INT, false},
	{"sql", COLUMN_TEXT, false},
};

static const struct table schema_table = {"sqlite_master", schema_columns, SCHEMA_COLUMNS, false};

static int add_table(struct table_file *file, const union cell *row)
{
	const char *name = row[SCHEMA_NAME].text;

	if (!name || row[SCHEMA_PAGE].integer <= 0)
		return 0;
	*map_at(&file->roots, name, strlen(name)) = row[SCHEMA_PAGE].integer;

	const struct table *table = catalog_find_table(name);

	return table ? columns_check_stored(table, row[SCHEMA_SQL].text) : 0;
}

int table_file_open(struct table_file *file, sqlite3 *db)
{
	file->roots = (struct map){0};
	if (page_file_open(&file->pages, db) < 0)
		return -1;

	AUTO_CLOSE_SCANNER struct scanner schema = {
		.table = &schema_table, .tree = tree_reader_new(&file->pages, SCHEMA_ROOT)};
	int result = 0;

	while (result == 0 && (result = scanner_next(&schema)) > 0)
		result = add_table(file, schema.cells);
	return result;
}

void table_file_close(struct table_file *file)
{
	map_clear(&file->roots);
}

uint32_t table_file_root(const struct table_file *file, const struct table *table)
{
	const int64_t *root = map_find(&file->roots, table->name, strlen(table->name));

	return root ? (uint32_t)*root : 0;
}

int table_file_has_rows(const struct table_file *file, const struct table *table)
{
	AUTO_CLOSE_SCANNER struct scanner scanner = scanner_open(file, table);

	return scanner_next(&scanner);
}

struct scanner scanner_open(const struct table_file *file, const struct table *table)
{
	uint32_t root = table_file_root(file, table);

	return (struct scanner){.table = table,
				.tree = root ? tree_reader_new(&file->pages, root) : NULL,
				.has_few_integers = has_few_integers(table)};
}

void scanner_close(struct scanner *scanner)
{
	for (int index = 0; index < scanner->table->column_count; index++)
		if (scanner->table->columns[index].type == COLUMN_TEXT)
			free(scanner->cells[index].text);
	tree_reader_free(scanner->tree);
}

static inline int take_row(struct scanner *scanner, int found)
{
	const struct table *table = scanner->table;

	if (found <= 0)
		return found;
	scanner->is_integer_row =
		scanner->has_few_integers &&
		integer_row_take(&scanner->row, scanner->cells, (size_t)table->column_count,
				 table->columns->is_key);
	return scanner->is_integer_row ? 1 : row_decode(table, &scanner->row, scanner->cells) ?: 1;
}

int scanner_next(struct scanner *scanner)
{
	return scanner->tree ? take_row(scanner, tree_next(scanner->tree, &scanner->row)) : 0;
}

int scanner_last(struct scanner *scanner)
{
	return scanner->tree ? take_row(scanner, tree_last(scanner->tree, &scanner->row)) : 0;
}

int scanner_find(struct scanner *scanner, int64_t key)
{
	return scanner->tree ? take_row(scanner, tree_find(scanner->tree, key, &scanner->row)) : 0;
}
