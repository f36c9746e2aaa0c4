#include "analysis/reading.h"

#include <stdio.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/scratch.h"
#include "model/connection.h"
#include "report/merge/locate.h"
#include "tracer/launchers/launcher.h"

enum {
	MAX_COLUMNS = 6,
	PIECE_ROWS = 20 * 1000,
};

static const struct {
	const char *name;
	const char *columns;
	int column_count;
} tables[LARGE_TABLES] = {
	[LARGE_EVENTS] = {"_events", "event_id, thread_id, name_id, start, duration, count", 6},
	[LARGE_MESSAGES] = {"_mpi_messages",
			    "send_event, recv_event, send_event + done_distance, "
			    "recv_event - post_distance",
			    4},
	[LARGE_COLLECTIVES] = {"_mpi_collective", "event_id, comm, instance, root", 4},
};

/* A piece holds each value as its difference from the one above, in zigzag and base 128. */
struct packed {
	FILE *file;
	int column_count;
	int64_t row[MAX_COLUMNS];
};

static void pack_row(void *state, const int64_t *values)
{
	struct packed *packed = state;

	for (int column = 0; column < packed->column_count; column++) {
		uint64_t step = (uint64_t)values[column] - (uint64_t)packed->row[column];
		uint64_t bits = step << 1 ^ -(step >> 63);

		for (; bits >= 128; bits >>= 7)
			putc_unlocked((int)(bits & 127) | 128, packed->file);
		putc_unlocked((int)bits, packed->file);
		packed->row[column] = values[column];
	}
}

static bool unpack_row(struct packed *packed)
{
	for (int column = 0; column < packed->column_count; column++) {
		uint64_t bits = 0;

		for (int shift = 0, byte = 128; byte >= 128; shift += 7) {
			byte = getc_unlocked(packed->file);
			if (byte == EOF || shift > 63)
				return false;
			bits |= (uint64_t)(byte & 127) << shift;
		}
		packed->row[column] += (int64_t)(bits >> 1 ^ -(bits & 1));
	}
	return true;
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

static int pack_piece(sqlite3 *db, const struct piece *piece, FILE *file)
{
	enum large_table table = (enum large_table)piece->round->attempt;
	struct packed packed = {.file = file, .column_count = tables[table].column_count};
	int64_t first;
	int64_t count;

	if (find_rowids(db, table, &first, &count) < 0)
		return -1;

	long long rows = count / piece->round->piece_count + 1;
	long long start = first + rows * piece->number;
	AUTO_FREE char *source = format_text("%s WHERE rowid BETWEEN %lld AND %lld",
					     tables[table].name, start, start + rows - 1);

	return scan_rows(db, tables[table].columns, source, pack_row, &packed);
}

/* A helper opens the report only now, when the leader has merged it if that was needed. */
static int make_piece(void *context, const struct piece *piece)
{
	struct reading *reading = context;

	reading->db = reading->db ?: query_open(reading->report);
	if (!reading->db)
		return -1;

	AUTO_FREE char *path = work_path(piece, WORK_ROWS, piece->number);
	const char *draft = scratch_beside(path);
	FILE *file = fopen(draft, "we");
	int result = file ? pack_piece(reading->db, piece, file) : 0;
	bool is_written = file && !(ferror(file) | fclose(file));

	if (result == 0 && (!is_written || rename(draft, path) != 0))
		result = fail("cannot write %s: %m; run one task only, which needs no such file",
			      path);
	scratch_remove(draft);
	return result;
}

int reading_gather(struct reading *reading)
{
	struct task_identity task;
	struct report_place place;

	if (!launcher_identify_task(LAUNCHER_NONE, &task) || task.task_count == 1)
		return 1;
	if (report_locate(reading->report, &place) < 0)
		return -1;

	/* Another name than the report's, by which the tasks of a merge meet. */
	AUTO_FREE char *name = format_text("%s.analysis", place.file);
	static char launch[sizeof(task.launch)];

	snprintf(launch, sizeof(launch), "%s", task.launch);
	report_place_free(&place);

	int result =
		crew_gather(&reading->crew, name,
			    (struct crew_size){1, launch, task.task_count, make_piece, reading});

	if (result < 0 && task.rank == 0)
		say("warning: the tasks cannot work together beside the report, so one does it all");
	return result < 0 ? task.rank == 0 : result;
}

void reading_dismiss(struct reading *reading)
{
	if (!reading->crew)
		return;
	crew_tell(reading->crew, "read the report");
	crew_dismiss(reading->crew);
	reading->crew = NULL;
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

static int unpack_piece(const struct piece *piece, row_visitor *visit, void *state)
{
	AUTO_FREE char *path = work_path(piece, WORK_ROWS, piece->number);
	struct packed packed = {fopen(path, "re"), tables[piece->round->attempt].column_count, {0}};

	if (!packed.file)
		return fail("cannot read %s: %m", path);
	while (unpack_row(&packed))
		visit(state, packed.row);

	int result = feof(packed.file) ? 0 : fail("cannot read %s: %m", path);

	fclose(packed.file);
	return result;
}

int reading_scan(const struct reading *reading, enum large_table table, row_visitor *visit,
		 void *state)
{
	int64_t first;
	int64_t count;
	int unused;

	if (find_rowids(reading->db, table, &first, &count) < 0)
		return -1;
	if (!reading->crew || count <= PIECE_ROWS)
		return scan_rows(reading->db, tables[table].columns, tables[table].name, visit,
				 state);

	int64_t pieces = count / PIECE_ROWS + 1;
	struct round round = {.kind = WORK_ROWS,
			      .piece_count = pieces < MAX_PIECES ? (int)pieces : MAX_PIECES,
			      .attempt = (int)table};
	struct piece piece = {crew_folder(reading->crew), &round, 0, 0};

	crew_start(reading->crew, &round);

	int result = crew_finish(reading->crew, &unused);

	for (; result == 0 && piece.number < round.piece_count; piece.number++)
		result = unpack_piece(&piece, visit, state);
	return result;
}
