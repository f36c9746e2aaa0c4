#include "report/merge/copy.h"

#include "base/failure.h"

/* An id past the input's last would be another input's. It names an event that a damaged log
 * lost. */
static inline bool is_own_id(const struct placed_input *input, enum column_type type, int64_t id)
{
	return id > 0 && id <= input->last_ids[type];
}

/* Whether copying changes nothing in a table's rows but their events' ids, which are their keys. */
static bool only_key_changes(const struct table *table)
{
	for (int index = 1; index < table->column_count; index++)
		if (table->columns[index].type < COLUMN_INT)
			return false;
	return table->columns->is_key && table->columns->type == COLUMN_EVENT;
}

static inline bool is_left_out(const struct placed_input *input, const struct scanner *scanner)
{
	return scanner->table->columns->type == COLUMN_EVENT &&
	       !is_own_id(input, COLUMN_EVENT, scanner->cells->integer);
}

static inline __attribute__((always_inline)) int
add_changed_row(struct row_batch *batch, struct placed_input *input, const union cell *from)
{
	const struct column *columns = batch->table->columns;
	int count = batch->table->column_count;
	union cell *to = row_batch_add(batch);
	bool lacks_name = false;

	for (int index = 0; index < count; index++) {
		enum column_type type = columns[index].type;
		int64_t value = from[index].integer;

		if ((int)type < ID_KINDS) {
			value = is_own_id(input, type, value) ? value + input->id_bases[type]
							      : RECORD_NULL;
		} else if (type == COLUMN_TEXT) {
			to[index].text = copy_text(from[index].text);
			continue;
		} else if (type >= COLUMN_INT || value == RECORD_NULL) {
			/* It stays as it is. */
		} else if (type == COLUMN_NAME) {
			lacks_name |= (uint64_t)value - 1 >= input->name_count;
			value = lacks_name ? RECORD_NULL : input->name_ids[value - 1];
		} else if (!input->has_clock) {
			value = RECORD_NULL;
		} else if (type == COLUMN_TIME) {
			value = clock_map_time(&input->clock, value);
		} else {
			/* A duration, which follows its start. */
			value = clock_map_time(&input->clock, from[index - 1].integer + value) -
				to[index - 1].integer;
		}
		to[index].integer = value;
	}
	return batch->failed ? -1 : lacks_name ? fail("an event has no name") : 0;
}

int copy_row(struct loader *loader, struct placed_input *input, const struct scanner *scanner)
{
	if (is_left_out(input, scanner))
		return 0;
	return add_changed_row(loader_batch(loader, scanner->table), input, scanner->cells);
}

int copy_table(struct loader *loader, struct placed_input *input, const struct table *table)
{
	AUTO_CLOSE_SCANNER struct scanner scanner = scanner_open(input->tables, table);
	bool keeps_values = only_key_changes(table);
	int result = scanner_next(&scanner);
	struct row_batch *batch = result > 0 ? loader_batch(loader, table) : NULL;

	for (; result > 0; result = scanner_next(&scanner)) {
		if (is_left_out(input, &scanner))
			continue;
		if ((keeps_values
			     ? loader_add_scanned(batch, &scanner, input->id_bases[COLUMN_EVENT])
			     : add_changed_row(batch, input, scanner.cells)) < 0)
			return -1;
	}
	return result;
}

int copy_input(void *loader, struct placed_input *input)
{
	int result = 0;

	for (int index = 0; result == 0 && index < catalog_table_count; index++)
		if (catalog_tables[index].copied_by_merge)
			result = copy_table(loader, input, &catalog_tables[index]);
	return result;
}

int copy_make_shard(struct merge_item *item, const char *path)
{
	struct report_draft draft;
	int result = report_begin_part(&draft, path);

	for (int index = 0; result == 0 && index < catalog_table_count; index++)
		if (catalog_tables[index].copied_by_merge)
			result = report_add_table(draft.db, &catalog_tables[index]);
	if (result == 0) {
		struct loader *loader = loader_begin(draft.db);

		result = loader_finish(loader, manifest_visit(item, copy_input, loader));
	}
	return report_finish(&draft, path, result);
}

/* A key that is a plain number is a hash of the row, which other inputs may have too. */
static bool is_shared(const struct table *table)
{
	return table->copied_by_merge && table->columns->is_key &&
	       table->columns->type == COLUMN_INT;
}

static int add_shared_rows(struct loader *loader, const struct table_file *file,
			   const struct table *table)
{
	AUTO_CLOSE_SCANNER struct scanner rows = scanner_open(file, table);
	int result;

	while ((result = scanner_next(&rows)) > 0)
		row_batch_add_copy(loader_batch(loader, table), rows.cells);
	return result;
}

int copy_work_file(struct loader *loader, const char *path)
{
	AUTO_CLOSE sqlite3 *part = report_open_part(path);
	AUTO_CLOSE_TABLES struct table_file file = {0};
	int result = part ? table_file_open(&file, part) : -1;

	for (int index = 0; result == 0 && index < catalog_table_count; index++) {
		const struct table *table = &catalog_tables[index];

		result = is_shared(table) ? add_shared_rows(loader, &file, table)
					  : loader_append_all(loader, &file, table);
	}
	return result;
}

static bool part_has(sqlite3 *db, const struct table *table)
{
	return sqlite3_table_column_metadata(db, "part", table->name, NULL, NULL, NULL, NULL, NULL,
					     NULL) == SQLITE_OK;
}

/* SQLite moves the rows of this plain a statement without decoding them. */
int copy_part(sqlite3 *db, const char *path, table_test *is_wanted)
{
	AUTO_FREE char *uri = report_uri(path);
	int result = database_run(db, "ATTACH %Q AS part", uri);

	for (int index = 0; result == 0 && index < catalog_table_count; index++) {
		const struct table *table = &catalog_tables[index];

		if ((!is_wanted || is_wanted(table)) && part_has(db, table))
			result = database_run(db, "INSERT %s INTO main.%s SELECT * FROM part.%s",
					      is_shared(table) ? "OR IGNORE" : "", table->name,
					      table->name);
	}
	return result ?: database_run(db, "COMMIT; DETACH part; BEGIN");
}
