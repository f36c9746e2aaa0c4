#include "model/reading.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/scratch.h"
#include "base/varint.h"
#include "model/connection.h"
#include "report/merge/locate.h"

enum {
	MAX_COLUMNS = 6,
	MAX_ROW_BYTES = MAX_COLUMNS * VARINT_MAX_BYTES,
	READ_BYTES = 64 * 1024,
	ITEM_ROWS = 20 * 1000,
};

static const struct {
	const char *name;
	const char *columns;
	int column_count;
} tables[LARGE_TABLES] = {
	[LARGE_EVENTS] = {"_events", EVENT_COLUMNS, 6},
	[LARGE_MESSAGES] = {"_mpi_messages",
			    "send_event, recv_event, send_event + done_distance, "
			    "recv_event - post_distance, bytes",
			    5},
	[LARGE_COLLECTIVES] = {"_mpi_collective", COLLECTIVE_COLUMNS, 6},
};

/* An item's file holds each value as its difference from the one above. */
struct packed {
	FILE *file;
	int column_count;
	uint64_t row[MAX_COLUMNS];
};

static void pack_row(void *state, const int64_t *values)
{
	struct packed *packed = state;
	uint8_t bytes[MAX_ROW_BYTES];
	uint8_t *out = bytes;

	for (int column = 0; column < packed->column_count; column++)
		out = put_difference(out, (uint64_t)values[column], &packed->row[column]);
	fwrite_unlocked(bytes, 1, (size_t)(out - bytes), packed->file);
}

/* The rowids are those from `*first` on, and `*count` at most. A table in shards would be read in
 * full to find its largest. */
static int find_rowids(sqlite3 *db, enum large_table table, int64_t *first, int64_t *count)
{
	AUTO_FINALIZE sqlite3_stmt *in_shards = database_prepare(
		db, "SELECT min(first), max(last) FROM _shards WHERE table_name = %Q GROUP BY ''",
		tables[table].name);
	AUTO_FINALIZE sqlite3_stmt *in_file = database_prepare(
		db, "SELECT (SELECT min(rowid) FROM %s), (SELECT max(rowid) FROM %s)",
		tables[table].name, tables[table].name);
	sqlite3_stmt *row = database_step(in_shards) > 0 ? in_shards : in_file;

	if (row == in_file && database_step(in_file) < 0)
		return -1;
	*first = sqlite3_column_int64(row, 0);
	*count = sqlite3_column_int64(row, 1) - *first + 1;
	return 0;
}

static int pack_item(sqlite3 *db, const struct work_item *item, FILE *file)
{
	enum large_table table = *(const enum large_table *)item->payload;
	struct packed packed = {.file = file, .column_count = tables[table].column_count};
	int64_t first;
	int64_t count;

	if (find_rowids(db, table, &first, &count) < 0)
		return -1;

	long long rows = count / item->item_count + 1;
	long long start = first + rows * item->number;
	AUTO_FREE char *source = format_text("%s WHERE rowid BETWEEN %lld AND %lld",
					     tables[table].name, start, start + rows - 1);

	return scan_rows(db, tables[table].columns, source, pack_row, &packed);
}

/* A helper opens the report only now, when the leader has merged it if that was needed. */
static int make_item(void *context, struct work_item *item)
{
	struct reading *reading = context;

	reading->db = reading->db ?: query_open(reading->report);
	if (!reading->db)
		return -1;

	const char *path = item->path;
	const char *draft = scratch_beside(path);
	FILE *file = fopen(draft, "we");
	int result = file ? pack_item(reading->db, item, file) : 0;
	bool is_written = file && !(ferror(file) | fclose(file));

	if (result == 0 && (!is_written || rename(draft, path) != 0))
		result = fail("cannot write %s: %m; run one task only, which needs no such file",
			      path);
	scratch_remove(draft);
	return result;
}

int reading_gather(struct reading *reading, struct pool_members job, int rank)
{
	struct report_place place;

	if (!job.launch || job.tasks == 1)
		return 1;
	if (report_locate(reading->report, &place) < 0)
		return -1;

	/* Another name than the report's, by which the tasks of a merge meet. */
	AUTO_FREE char *name = format_text("%s.analysis", place.file);

	report_place_free(&place);
	job.threads = 1; /* the items share one connection */

	int result = work_pool_join(&reading->pool, name, job, make_item, reading);

	if (result < 0 && rank == 0)
		say("warning: the tasks cannot work together beside the report, so one does it all");
	return result < 0 ? rank == 0 : result;
}

void reading_dismiss(struct reading *reading)
{
	if (!reading->pool)
		return;
	work_pool_say_shares(reading->pool, "read the report");
	work_pool_close(reading->pool);
	reading->pool = NULL;
}

int reading_count(const struct reading *reading, enum large_table table, int64_t *rows)
{
	int64_t first;

	if (find_rowids(reading->db, table, &first, rows) < 0)
		return -1;
	/* Counting reads the table. Only the ids of events are without large gaps. */
	if (table == LARGE_EVENTS && *rows >= 0 && *rows < 1 << 30)
		return 0;
	return database_integer(reading->db, rows, "SELECT count(*) FROM %s", tables[table].name);
}

static int unpack_item(const char *path, int column_count, row_visitor *visit, void *state)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return fail("cannot read %s: %m", path);

	/* A row that is cut short reads on into the room at the end. */
	AUTO_FREE uint8_t *bytes = allocate(READ_BYTES + MAX_ROW_BYTES, 1);
	uint64_t row[MAX_COLUMNS] = {0};
	const uint8_t *in = bytes;
	const uint8_t *end = bytes;
	bool is_all_read = false;

	while (in < end || !is_all_read) {
		if (!is_all_read && end - in < MAX_ROW_BYTES) {
			size_t left = (size_t)(end - in);

			in = memmove(bytes, in, left);
			end = bytes + left + fread(bytes + left, 1, READ_BYTES - left, file);
			is_all_read = end < bytes + READ_BYTES;
			continue;
		}
		for (int column = 0; column < column_count; column++)
			take_difference(&in, &row[column]);
		visit(state, (const int64_t *)row);
	}

	int result = ferror(file) ? fail("cannot read %s: %m", path)
		     : in > end	  ? fail("%s is cut short", path)
				  : 0;

	fclose(file);
	return result;
}

int reading_scan(const struct reading *reading, enum large_table table, row_visitor *visit,
		 void *state)
{
	int64_t first;
	int64_t count;

	if (find_rowids(reading->db, table, &first, &count) < 0)
		return -1;
	if (!reading->pool || count <= ITEM_ROWS)
		return scan_rows(reading->db, tables[table].columns, tables[table].name, visit,
				 state);

	struct work_round round = {tables[table].name,
				   (int)MIN(count / ITEM_ROWS + 1, MAX_WORK_ITEMS), &table,
				   sizeof(table)};

	work_pool_start(reading->pool, round);

	int result = work_pool_finish(reading->pool, NULL);

	for (int number = 0; result == 0 && number < round.item_count; number++)
		result = unpack_item(work_pool_file(reading->pool, round.name, number),
				     tables[table].column_count, visit, state);
	return result;
}
