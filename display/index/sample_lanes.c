#include "display/index/sample_lanes.h"

#include "base/progress.h"
#include "display/index/lane.h"
#include "model/frames.h"

enum sample_column {
	TRACK_ID,
	TIME,
	PERIOD,
	STACK_ID,
};

struct naming {
	struct frames frames;
	struct map ids; /* by function */
	int64_t count;
	sqlite3_stmt *insert;
};

static int name_stack(struct naming *naming, int64_t stack_id, int64_t *name_id)
{
	const struct stack_frame *leaf = frames_find(&naming->frames, stack_id);
	const char *function = leaf ? (leaf->own ?: leaf)->function : "[unknown]";
	int64_t *id = map_at(&naming->ids, function, strlen(function));

	*name_id = *id;
	if (*id)
		return 0;
	*name_id = *id = ++naming->count;
	sqlite3_bind_text(naming->insert, 1, function, -1, SQLITE_STATIC);
	return database_insert(naming->insert, 2, id, 1);
}

static int write_lanes(sqlite3 *db, struct naming *naming, sqlite3_stmt *page)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db, "SELECT track_id, time, period_ns, stack_id FROM"
		    " (SELECT process_id, tid, time, period_ns, stack_id FROM samples UNION ALL"
		    "  SELECT process_id, tid, time, period_ns, stack_id FROM blocked_samples) s"
		    " CROSS JOIN view_tracks t ON t.process_id = +s.process_id AND device = 0"
		    " AND stream = 0 AND t.tid = +s.tid AND kind = 'thread' ORDER BY 1, 2");
	struct lane_writer *writer = NULL;
	long long track_id = -1;
	int result;

	while ((result = database_step(row)) > 0) {
		int64_t time = sqlite3_column_int64(row, TIME);
		struct piece sample = {.start = time - sqlite3_column_int64(row, PERIOD),
				       .end = time,
				       .event_id = sqlite3_column_int64(row, STACK_ID)};

		if (sqlite3_column_int64(row, TRACK_ID) != track_id) {
			track_id = sqlite3_column_int64(row, TRACK_ID);
			result = lane_writer_finish(writer) |
				 database_run(db, "INSERT INTO view_sampled VALUES (%lld)",
					      track_id);
			writer = lane_writer_new(page, lane_id(track_id, ROW_SAMPLES));
		}
		if (result < 0 ||
		    (result = name_stack(naming, sample.event_id, &sample.name_id)) < 0 ||
		    (result = lane_write(writer, sample)) < 0)
			break;
	}
	return lane_writer_finish(writer) | result;
}

int sample_lanes_build(sqlite3 *db)
{
	progress_step("sorting samples", 0);
	if (database_run(db, "CREATE TABLE view_functions (name_id INTEGER PRIMARY KEY, name);"
			     "CREATE TABLE view_sampled (track_id INTEGER PRIMARY KEY)") < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *page = lanes_prepare_insert(db, "main");
	AUTO_FINALIZE sqlite3_stmt *function =
		database_prepare(db, "INSERT INTO view_functions (name, name_id) VALUES (?, ?)");
	struct naming naming = {.frames = {.db = db}, .insert = function};
	int result = page && function ? write_lanes(db, &naming, page) : -1;

	frames_free(&naming.frames);
	map_clear(&naming.ids);
	return result;
}
