/* Drives the code that writes and reads a report's pages.
 *
 *	tables fill SEED ROWS BYTES	writes the same random rows to loaded.sqlite by a loader and
 *to inserted.sqlite by SQL; BYTES chooses the page size tables far			the same,
 *with the loader's pages around the file's first GiB
 *	tables copy FILE		scans FILE, finds each key, and inserts the rows in
 *copy.sqlite tables sides FILE		prints the sides of its messages tables fuzz FILE SEED
 *ROUNDS	reads damaged copies of FILE
 */
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/memory.h"
#include "report/merge/messages_sides.h"
#include "report/store/loader.h"
#include "report/store/report.h"

#define CHECK(condition)                                                                           \
	((condition) ? (void)0                                                                     \
		     : (fprintf(stderr, "line %d: %s\n", __LINE__, failure_message()), abort()))

/* With and without a key, texts and reals; and with more than eight integers. */
static const char *const filled[] = {"_events", "_names", "_clocks", "_mpi_completed",
				     "_mpi_messages"};

static uint64_t chance(uint64_t limit)
{
	return ((uint64_t)mrand48() << 32 ^ (uint32_t)mrand48()) % limit;
}

/* Mostly at the edge of a width. */
static int64_t any_integer(void)
{
	uint64_t edge = UINT64_C(1) << chance(64);
	uint64_t value = chance(2) ? edge + chance(3) - 1 : chance(edge);

	return (int64_t)(chance(2) ? value : 0 - value);
}

static char *any_text(void)
{
	size_t length = chance(300) ? chance(70) : chance(UINT64_C(1) << (9 + chance(7)));
	char *text = allocate(length + 1, 1);

	for (size_t index = 0; index < length; index++)
		text[index] = (char)('a' + (length + index) % 23);
	return text;
}

static void add_any_row(struct row_batch *one, struct row_batch *other, int64_t key)
{
	const struct table *table = one->table;
	union cell *cells = row_batch_add(one);

	for (int index = 0; index < table->column_count; index++) {
		bool is_null = !chance(8);

		if (table->columns[index].is_key)
			cells[index].integer = key;
		else if (table->columns[index].type == COLUMN_TEXT)
			cells[index].text = is_null ? NULL : any_text();
		else if (table->columns[index].type == COLUMN_REAL)
			cells[index].real = is_null ? NAN : (double)(int32_t)any_integer() / 4;
		else
			cells[index].integer = is_null ? RECORD_NULL : any_integer();
	}
	row_batch_add_copy(other, cells);
}

static void fill(int64_t rows, int64_t expected_bytes, off_t start)
{
	struct report_draft loaded;
	struct report_draft inserted;
	struct row_batch batches[COUNT_OF(filled)];
	int64_t key = 0;

	CHECK(report_begin(&loaded, "loaded.sqlite", expected_bytes) == 0);
	CHECK(report_begin(&inserted, "inserted.sqlite", expected_bytes) == 0);
	CHECK(!start || truncate(loaded.scratch_path, start) == 0);

	struct loader *loader = loader_begin(loaded.db);

	for (size_t index = 0; index < COUNT_OF(filled); index++)
		row_batch_init(&batches[index], inserted.db, catalog_table(filled[index]));
	for (int64_t row = 0; row < rows; row++) {
		key += 1 + (chance(50) ? 0 : (int64_t)chance(UINT64_C(1) << 58 * row / rows));
		for (struct row_batch *batch = batches; batch < batches + COUNT_OF(filled); batch++)
			add_any_row(batch, loader_batch(loader, batch->table),
				    chance(100) ? key : key - (int64_t)chance(200));
	}
	for (size_t index = 0; index < COUNT_OF(filled); index++)
		CHECK(row_batch_finish(&batches[index]) == 0);
	CHECK(report_finish(&loaded, "loaded.sqlite", loader_finish(loader, 0)) == 0);
	CHECK(report_commit(&inserted, "inserted.sqlite", false) == 0);
}

/* A key is found, and the one before it only if that was the last row's. */
static void check_finding(struct scanner *finder, int64_t key, int64_t last_key)
{
	CHECK(scanner_find(finder, key - 1) == (key - 1 == last_key));
	if (!chance(20))
		CHECK(scanner_find(finder, any_integer()) >= 0);
	CHECK(scanner_find(finder, key) == 1 && finder->cells->integer == key);
}

static void copy(const struct table_file *file)
{
	struct report_draft draft;
	struct row_batch batch;
	int found;

	CHECK(report_begin(&draft, "copy.sqlite", 0) == 0);
	for (size_t index = 0; index < COUNT_OF(filled); index++) {
		const struct table *table = catalog_table(filled[index]);
		AUTO_CLOSE_SCANNER struct scanner rows = scanner_open(file, table);
		AUTO_CLOSE_SCANNER struct scanner finder = scanner_open(file, table);

		row_batch_init(&batch, draft.db, table);
		for (int64_t last = RECORD_NULL; (found = scanner_next(&rows)) > 0;
		     last = rows.cells->integer) {
			if (table->columns->is_key)
				check_finding(&finder, rows.cells->integer, last);
			row_batch_add_copy(&batch,
					   table->columns->is_key ? finder.cells : rows.cells);
		}
		CHECK(found == 0 && row_batch_finish(&batch) == 0);
	}
	CHECK(report_commit(&draft, "copy.sqlite", false) == 0);
}

static int print_side(void *unused, const struct own_side *side)
{
	int64_t values[sizeof(*side) / sizeof(int64_t)];

	(void)unused;
	memcpy(values, side, sizeof(values));
	for (size_t index = 0; index < COUNT_OF(values); index++)
		printf(values[index] == RECORD_NULL ? "None " : "%lld ", (long long)values[index]);
	return puts("") < 0 ? -1 : 0;
}

/* Returns whether no damage showed. */
static bool read_all(const char *path)
{
	AUTO_CLOSE sqlite3 *db = report_open_part(path);
	AUTO_CLOSE_TABLES struct table_file file;
	int result = table_file_open(&file, db);

	for (size_t index = 0; result == 0 && index < COUNT_OF(filled); index++) {
		const struct table *table = catalog_table(filled[index]);
		AUTO_CLOSE_SCANNER struct scanner rows = scanner_open(&file, table);
		AUTO_CLOSE_SCANNER struct scanner finder = scanner_open(&file, table);

		for (int64_t count = 0; (result = scanner_next(&rows)) > 0; count++)
			scanner_find(&finder, table->columns->is_key ? rows.cells->integer : count);
	}
	return result == 0;
}

/* Half of the damage is to the start of a page, where its structure is. */
static void fuzz(const char *path, long rounds)
{
	int file = open(path, O_RDWR);
	uint64_t pages = (uint64_t)lseek(file, 0, SEEK_END) / 1024;
	long whole = 0;

	for (long round = 0; round < rounds; round++) {
		off_t offset = (off_t)(chance(pages) * 1024 + chance(chance(2) ? 16 : 1020));
		size_t size = 1 + chance(4);
		uint64_t damage = chance(2) ? chance(UINT64_MAX) : htobe32(chance(pages));
		uint64_t intact;

		CHECK(pread(file, &intact, size, offset) > 0 &&
		      pwrite(file, &damage, size, offset) > 0);
		whole += read_all(path);
		CHECK(pwrite(file, &intact, size, offset) > 0);
	}
	printf("unnoticed %ld\nnoticed %ld\n", whole, rounds - whole);
}

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

int main(int argc, char *argv[])
{
	CHECK(argc > 1);
	if (strcmp(argv[1], "fill") == 0) {
		srand48(number(argv[2]));
		fill(number(argv[3]), number(argv[4]), 0);
	} else if (strcmp(argv[1], "far") == 0) {
		fill(3000, 0, (1 << 30) - 100 * 1024);
	} else if (strcmp(argv[1], "fuzz") == 0) {
		srand48(number(argv[3]));
		fuzz(argv[2], number(argv[4]));
	} else {
		AUTO_CLOSE sqlite3 *db = report_open(argv[2]);
		AUTO_CLOSE_TABLES struct table_file file = {0};

		CHECK(db && table_file_open(&file, db) == 0);
		if (strcmp(argv[1], "copy") == 0)
			copy(&file);
		else
			CHECK(sides_list(db, &file, print_side, NULL) == 0);
	}
	return 0;
}
