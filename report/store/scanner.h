/* Reads the catalog's tables straight from a file's pages. SQLite does not even parse the file's
 * schema, which takes it longer than a small rank's rows take here. */
#pragma once

#include "base/map.h"
#include "report/store/rows.h"
#include "report/store/tree_reader.h"

struct table_file {
	struct page_file pages;
	struct map roots; /* by the table's name */
};

#define AUTO_CLOSE_TABLES __attribute__((cleanup(table_file_close)))

/* As page_file_open(), and fails too if a column is not where the catalog has it. It is to be
 * closed after a failure too. */
int table_file_open(struct table_file *file, sqlite3 *db);
void table_file_close(struct table_file *file);

/* 0 if the file has no such table. */
uint32_t table_file_root(const struct table_file *file, const struct table *table);

/* Returns 1, 0 or -1. */
int table_file_has_rows(const struct table_file *file, const struct table *table);

struct scanner {
	const struct table *table;
	struct tree_reader *tree; /* NULL if the file lacks the table, which then has no rows */
	bool has_few_integers;
	bool is_integer_row; /* whether `row` is exactly the table's columns, all integers */
	struct tree_row row; /* the latest, as stored */
	union cell cells[MAX_TABLE_COLUMNS]; /* its values; the scanner owns their texts */
};

#define AUTO_CLOSE_SCANNER __attribute__((cleanup(scanner_close)))

struct scanner scanner_open(const struct table_file *file, const struct table *table);
void scanner_close(struct scanner *scanner);

/* As tree_next(), tree_last() and tree_find(). */
int scanner_next(struct scanner *scanner);
int scanner_last(struct scanner *scanner);
int scanner_find(struct scanner *scanner, int64_t key);
