#include "report/merge/excerpt.h"

#include "base/failure.h"
#include "base/memory.h"
#include "report/store/report.h"
#include "report/store/scanner.h"

static const struct excerpted {
	const char *name;
	bool is_whole;
	bool is_needed; /* any other table that a file lacks counts as empty */
} excerpted[] = {
	{"_run", .is_whole = true, .is_needed = true},
	{"_tasks", .is_whole = true, .is_needed = true},
	{"_names", .is_whole = true, .is_needed = true},
	{"_processes", .is_needed = true},
	{"_threads", .is_needed = true},
	{"_events", .is_needed = true},
	{"_clock_probe", .is_whole = true},
	{"_mpi_comm", .is_whole = false},
};

sqlite3 *excerpt_new(void)
{
	struct report_draft draft;
	int result = report_begin_part(&draft, NULL);

	for (size_t index = 0; result == 0 && index < COUNT_OF(excerpted); index++)
		result = report_add_table(draft.db, catalog_table(excerpted[index].name));
	if (result < 0)
		report_abandon(&draft);
	return draft.db;
}

static int take_rows(sqlite3 *excerpt, const struct table_file *file, const struct excerpted *what)
{
	const struct table *table = catalog_table(what->name);
	AUTO_CLOSE_SCANNER struct scanner rows = scanner_open(file, table);
	struct row_batch batch;
	int found;

	if (!rows.tree && what->is_needed)
		return fail("it has no table %s", table->name);
	if (database_run(excerpt, "DELETE FROM %s", table->name) < 0)
		return -1;
	row_batch_init(&batch, excerpt, table);
	while (what->is_whole && (found = scanner_next(&rows)) > 0)
		row_batch_add_copy(&batch, rows.cells);
	if (!what->is_whole && (found = scanner_last(&rows)) > 0)
		row_batch_add_copy(&batch, rows.cells);
	return row_batch_finish(&batch) < 0 || found < 0 ? -1 : 0;
}

int excerpt_fill(sqlite3 *excerpt, sqlite3 *input, bool *is_sharded)
{
	AUTO_CLOSE_TABLES struct table_file file;
	int result = table_file_open(&file, input);

	*is_sharded = table_file_root(&file, &(struct table){.name = "_shards"});
	for (size_t index = 0; result == 0 && !*is_sharded && index < COUNT_OF(excerpted); index++)
		result = take_rows(excerpt, &file, &excerpted[index]);
	return result;
}
