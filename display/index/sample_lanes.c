#include "display/index/sample_lanes.h"

#include "base/progress.h"
#include "display/index/lane.h"
#include "model/frames.h"

enum sample_column {
	TRACK_ID,
	END,
	PERIOD,
	STACK_ID,
};

struct naming {
	struct frames frames;
	struct map name_ids; /* by function */
	struct map numbers;  /* by stack_id */
	int64_t functions;
	VECTOR(int64_t) stack_names; /* by number, from 1 */
	sqlite3_stmt *function;
	sqlite3_stmt *stack;
};

static int add_stack(struct naming *naming, int64_t stack_id)
{
	const struct stack_frame *leaf = frames_find(&naming->frames, stack_id);
	const char *function = leaf ? (leaf->own ?: leaf)->function : "[unknown]";
	int64_t *name_id = map_at(&naming->name_ids, function, strlen(function));
	bool is_new = !*name_id;

	if (is_new)
		*name_id = ++naming->functions;
	*vector_push(&naming->stack_names) = *name_id;
	sqlite3_bind_text(naming->function, 1, function, -1, SQLITE_STATIC);
	if (is_new && database_insert(naming->function, 2, name_id, 1) < 0)
		return -1;
	return database_insert(naming->stack, 1,
			       (int64_t[]){(int64_t)naming->stack_names.count, stack_id}, 2);
}

static int name_sample(struct naming *naming, int64_t stack_id, struct piece *sample)
{
	int64_t *number = map_at(&naming->numbers, &stack_id, sizeof(stack_id));

	if (!*number && add_stack(naming, stack_id) < 0)
		return -1;
	sample->event_id = *number = *number ?: (int64_t)naming->stack_names.count;
	sample->name_id = naming->stack_names.items[*number - 1];
	return 0;
}

static int write_lanes(sqlite3 *db, struct naming *naming, sqlite3_stmt *page)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db,
		"SELECT track_id, end, period_ns, stack_id FROM"
		" (SELECT process_id, tid, time + period_ns / 2 AS end, period_ns, stack_id FROM samples"
		"  UNION ALL SELECT process_id, tid, time, period_ns, stack_id FROM blocked_samples) s"
		" CROSS JOIN view_tracks t ON t.process_id = +s.process_id AND device = 0"
		" AND stream = 0 AND t.tid = +s.tid AND kind = 'thread' ORDER BY 1, 2");
	struct lane_writer *writer = NULL;
	long long track_id = -1;
	int result;

	while ((result = database_step(row)) > 0) {
		int64_t end = sqlite3_column_int64(row, END);
		struct piece sample = {.start = end - sqlite3_column_int64(row, PERIOD),
				       .end = end};

		if (sqlite3_column_int64(row, TRACK_ID) != track_id) {
			track_id = sqlite3_column_int64(row, TRACK_ID);
			result = lane_writer_finish(writer) |
				 database_run(db, "INSERT INTO view_sampled VALUES (%lld)",
					      track_id);
			writer = lane_writer_new(page, lane_id(track_id, ROW_SAMPLES));
		}
		if (result < 0 ||
		    (result = name_sample(naming, sqlite3_column_int64(row, STACK_ID), &sample)) <
			    0 ||
		    (result = lane_write(writer, sample)) < 0)
			break;
	}
	return lane_writer_finish(writer) | result;
}

int sample_lanes_build(sqlite3 *db)
{
	progress_step("sorting samples", 0);
	if (database_run(db, "CREATE TABLE view_functions (name_id INTEGER PRIMARY KEY, name);"
			     "CREATE TABLE view_stacks (number INTEGER PRIMARY KEY, stack_id);"
			     "CREATE TABLE view_sampled (track_id INTEGER PRIMARY KEY)") < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *page = lanes_prepare_insert(db, "main");
	AUTO_FINALIZE sqlite3_stmt *function =
		database_prepare(db, "INSERT INTO view_functions (name, name_id) VALUES (?, ?)");
	AUTO_FINALIZE sqlite3_stmt *stack =
		database_prepare(db, "INSERT INTO view_stacks VALUES (?, ?)");
	struct naming naming = {.frames = {.db = db}, .function = function, .stack = stack};
	int result = page && function && stack ? write_lanes(db, &naming, page) : -1;

	frames_free(&naming.frames);
	map_clear(&naming.name_ids);
	map_clear(&naming.numbers);
	free(naming.stack_names.items);
	return result;
}
