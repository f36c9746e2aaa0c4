#include "display/index/analysis_results.h"

#include "analysis/tables.h"
#include "display/index/lane.h"
#include "display/index/loops.h"
#include "display/index/wait_times.h"

static int write_path(sqlite3 *db, sqlite3_stmt *insert)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db,
		"SELECT track_id, c.start, c.end FROM critical_path c CROSS JOIN view_tracks t"
		" ON t.process_id = c.process_id AND t.device = coalesce(c.device, 0)"
		" AND t.stream = coalesce(c.stream, 0)"
		" AND t.tid = CASE WHEN c.device IS NULL THEN c.tid ELSE 0 END "
		"WHERE kind = CASE WHEN c.device IS NULL THEN 'thread' ELSE 'stream' END ORDER BY 1, 2");
	struct lane_writer *writer = NULL;
	int64_t track_id = -1;
	int result;

	while ((result = database_step(row)) > 0) {
		struct piece piece = {.start = sqlite3_column_int64(row, 1),
				      .end = sqlite3_column_int64(row, 2)};

		if (sqlite3_column_int64(row, 0) != track_id) {
			track_id = sqlite3_column_int64(row, 0);
			result = lane_writer_finish(writer);
			writer = lane_writer_new(insert, lane_id(track_id, ROW_CRITICAL_PATH));
		}
		if (result < 0 || (result = lane_write(writer, piece)) < 0)
			break;
	}
	return lane_writer_finish(writer) | result;
}

int index_add_path_and_waits(struct analysis *analysis, const char *schema)
{
	sqlite3 *db = analysis->model.db;
	AUTO_FINALIZE sqlite3_stmt *insert = lanes_create(db, schema);

	if (!insert ||
	    tables_make_from(analysis, module_named(analysis_tables, "critical_path")) < 0)
		return -1;
	return write_path(db, insert) ?: wait_times_build(analysis, schema);
}

int index_add_loops(sqlite3 *db, const char *schema)
{
	struct analysis analysis;
	int result = analysis_begin(&analysis, &(struct reading){.db = db}, NULL)
			     ?: loops_build(&analysis, schema);

	analysis_end(&analysis);
	return result;
}
