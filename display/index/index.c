#include "display/index/index.h"

#include "base/failure.h"
#include "base/progress.h"
#include "common/polls.h"
#include "display/index/call_tree.h"
#include "display/index/matrix.h"
#include "display/tracks/counters.h"
#include "display/tracks/walk.h"

struct indexing {
	const struct tracks *tracks;
	sqlite3_stmt *insert;
	struct call_tree calls;
	/* Of the track in hand. */
	int64_t track_id;
	struct lane_writer *lanes[ROWS_A_TRACK];
	VECTOR(VECTOR(int))
	subtrack_rows; /* by subtrack and depth: a row, given out when first needed */
	int rows;
	int64_t hidden;
	int64_t outer_end;  /* of the latest MPI or CUDA call that was in no other */
	struct piece value; /* a counter's latest, which lasts until the next */
};

static int write_to(struct indexing *indexing, int row, struct piece event)
{
	if (!indexing->lanes[row])
		indexing->lanes[row] =
			lane_writer_new(indexing->insert, lane_id(indexing->track_id, row));
	return lane_write(indexing->lanes[row], event);
}

/* Returns MAX_ROWS if there is no row left. */
static int row_of(struct indexing *indexing, const struct walked_event *event)
{
	while (indexing->subtrack_rows.count <= (size_t)event->subtrack)
		vector_push(&indexing->subtrack_rows)->count = 0;

	__auto_type rows = &indexing->subtrack_rows.items[event->subtrack];

	if ((size_t)event->depth == rows->count && indexing->rows < MAX_ROWS)
		*vector_push(rows) = indexing->rows++;
	return (size_t)event->depth < rows->count ? rows->items[event->depth] : MAX_ROWS;
}

static int enter(void *context, const struct walked_event *event)
{
	struct indexing *indexing = context;
	enum role_family family = role_family(tracks_name_role(indexing->tracks, event->name_id));
	int row = row_of(indexing, event);

	call_tree_enter(&indexing->calls, event);
	if ((family == FAMILY_COMMUNICATION || family == FAMILY_DEVICE_CALL) &&
	    event->end > indexing->outer_end &&
	    !polls_are_sparse(event->end - event->start, event->count)) {
		struct piece call = {.start = event->start, .end = event->end};

		if (call.start < indexing->outer_end)
			call.start = indexing->outer_end;
		indexing->outer_end = event->end;
		if (write_to(indexing, family == FAMILY_COMMUNICATION ? ROW_IN_MPI : ROW_IN_CUDA,
			     call) < 0)
			return -1;
	}
	if (row == MAX_ROWS) {
		indexing->hidden++;
		return 0;
	}
	return write_to(indexing, row,
			(struct piece){.start = event->start,
				       .end = event->end,
				       .name_id = event->name_id,
				       .event_id = event->event_id,
				       .folded = event->count > 1 ? event->count - 1 : 0,
				       .is_open = !event->has_ended});
}

static int take_value(void *context, int64_t time, double value)
{
	struct indexing *indexing = context;
	struct piece last = indexing->value;

	last.end = time;
	indexing->value =
		(struct piece){.start = time, .low = value, .high = value, .has_values = true};
	indexing->rows = 1;
	return last.has_values ? write_to(indexing, 0, last) : 0;
}

/* Writes a lane from a query for (start, end), in the order of starts, and finalizes that. */
static int write_spans(struct indexing *indexing, int row, sqlite3_stmt *spans)
{
	int result;

	while ((result = database_step(spans)) > 0) {
		struct piece span = {.start = sqlite3_column_int64(spans, 0),
				     .end = sqlite3_column_int64(spans, 1)};

		if ((result = write_to(indexing, row, span)) < 0)
			break;
	}
	sqlite3_finalize(spans);
	return result;
}

static int write_lanes(struct indexing *indexing, const struct track *track)
{
	const struct tracks *tracks = indexing->tracks;
	long long process_id = track->process->process_id;

	if (track->kind == TRACK_COUNTER)
		return counter_walk(tracks, track, take_value, indexing) < 0
			       ? -1
			       : take_value(indexing, track->process->end, 0);
	call_tree_choose_root(&indexing->calls, track->kind);
	if (track_walk(tracks, track, (struct walker){enter, NULL, indexing}) < 0)
		return -1;
	if (track->kind == TRACK_THREAD)
		return write_spans(
			indexing, ROW_STALLS,
			database_prepare(tracks->db,
					 "SELECT start, end FROM view_stalls "
					 "WHERE process_id = %lld AND tid = %lld ORDER BY start",
					 process_id, (long long)track->tid));
	if (track->kind != TRACK_STREAM ||
	    (!track_is_first_of_process(tracks, track) && track[-1].kind == TRACK_STREAM))
		return 0;
	return write_spans(
		indexing, ROW_GPU_BUSY,
		database_prepare(tracks->db,
				 "SELECT start, start + duration FROM track_gpu_work "
				 "WHERE process_id = %lld AND duration > 0 ORDER BY start",
				 process_id));
}

static int add_track(struct indexing *indexing, const struct track *track)
{
	static const char *const kinds[] = {"thread", "ranges", "stream", "counter"};
	const struct traced_process *process = track->process;
	unsigned extra_lanes = 0;

	indexing->track_id = track - indexing->tracks->list.items;
	indexing->subtrack_rows.count = 0;
	indexing->rows = 0;
	indexing->hidden = 0;
	indexing->outer_end = INT64_MIN;
	indexing->value.has_values = false;

	int result = write_lanes(indexing, track);

	for (int row = 0; row < ROWS_A_TRACK; row++) {
		if (row >= MAX_ROWS && indexing->lanes[row])
			extra_lanes |= 1U << (row - MAX_ROWS);
		result |= lane_writer_finish(indexing->lanes[row]);
		indexing->lanes[row] = NULL;
	}
	if (result < 0)
		return -1;
	return database_run(
		indexing->tracks->db,
		"INSERT INTO view_tracks VALUES (%lld, %lld, %lld, %lld, %Q, %Q, %Q, %Q, %d,"
		" nullif(%lld, 0), %lld, %lld, %lld, %lld, %d, %lld, %u)",
		(long long)indexing->track_id, (long long)process->rank_index,
		(long long)process->process_id, (long long)process->pid, process->program,
		kinds[track->kind], track->name, track->unit, track->is_of_host,
		track->kind <= TRACK_RANGES ? (long long)track->key : 0, (long long)track->tid,
		(long long)track->device, (long long)track->stream, (long long)track->length,
		indexing->rows, (long long)indexing->hidden, extra_lanes);
}

static int create_tables(const struct tracks *tracks, const char *schema)
{
	int result = database_run(
		tracks->db,
		"CREATE TABLE %s.view_extent AS SELECT %lld AS start, %lld AS end, %lld AS events;"
		"CREATE TABLE %s.view_ranks (rank_id INTEGER PRIMARY KEY, step, rank, program, host,"
		" start, end, UNIQUE (step, rank));"
		"CREATE TABLE %s.view_tracks (track_id INTEGER PRIMARY KEY, rank_id, process_id, pid,"
		" program, kind, name, unit, is_of_host, thread_id, tid, device, stream, length, rows,"
		" hidden, extra_lanes, UNIQUE (thread_id, kind));"
		"CREATE INDEX %s.view_stream_order ON view_tracks (process_id, device, stream);"
		"CREATE TEMP TABLE view_stalls AS SELECT process_id, tid, start, end FROM stalls;"
		"CREATE INDEX temp.view_stall_order ON view_stalls (process_id, tid, start)",
		schema, (long long)tracks->start, (long long)tracks->end, (long long)tracks->events,
		schema, schema, schema);

	vector_for_each(rank, &tracks->ranks)
		if (result == 0)
			result = database_run(
				tracks->db,
				"INSERT INTO view_ranks VALUES (%lld, %lld, %lld, %Q, %Q, %lld, %lld)",
				(long long)(rank - tracks->ranks.items), (long long)rank->step,
				(long long)rank->rank, rank->program, rank->host,
				(long long)rank->start, (long long)rank->end);
	return result;
}

int index_build(const struct tracks *tracks, const char *schema)
{
	AUTO_FINALIZE sqlite3_stmt *insert = lanes_create(tracks->db, schema);
	struct indexing indexing = {.tracks = tracks, .insert = insert};
	int result = insert ? create_tables(tracks, schema) : -1;

	progress_step("indexing", tracks->events);
	vector_for_each(track, &tracks->list)
		if (result == 0)
			result = add_track(&indexing, track);
	if (result == 0)
		result = call_tree_store(&indexing.calls, tracks->db, schema);
	if (result == 0)
		result = matrix_build(tracks, schema);
	call_tree_free(&indexing.calls);
	for (size_t subtrack = 0; subtrack < indexing.subtrack_rows.capacity; subtrack++)
		free(indexing.subtrack_rows.items[subtrack].items);
	free(indexing.subtrack_rows.items);
	return result;
}

static int read_ranks(struct layout *layout, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(db, "SELECT start, end FROM view_ranks ORDER BY rank_id");
	int result;

	while ((result = database_step(row)) > 0)
		*vector_push(&layout->ranks) = (struct indexed_rank){
			.start = sqlite3_column_int64(row, 0), .end = sqlite3_column_int64(row, 1)};
	return result;
}

int layout_read(struct layout *layout, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db,
		"SELECT rank_id, CASE kind WHEN 'thread' THEN %d WHEN 'ranges' THEN %d"
		" WHEN 'stream' THEN %d ELSE %d END, rows, extra_lanes FROM view_tracks ORDER BY track_id",
		TRACK_THREAD, TRACK_RANGES, TRACK_STREAM, TRACK_COUNTER);
	int result;

	*layout = (struct layout){0};
	if (read_ranks(layout, db) < 0 ||
	    database_integer(db, &layout->start, "SELECT start FROM view_extent") < 0 ||
	    database_integer(db, &layout->events, "SELECT events FROM view_extent") < 0 ||
	    database_integer(db, &layout->end, "SELECT end FROM view_extent") < 0)
		return -1;
	while ((result = database_step(row)) > 0) {
		struct indexed_track track = {
			sqlite3_column_int64(row, 0), sqlite3_column_int(row, 1),
			sqlite3_column_int(row, 2), sqlite3_column_int(row, 3)};

		if ((uint64_t)track.rank_id >= layout->ranks.count)
			return fail("a track has no rank");
		if (!layout->ranks.items[track.rank_id].track_count++)
			layout->ranks.items[track.rank_id].first_track = layout->tracks.count;
		*vector_push(&layout->tracks) = track;
	}
	return result;
}

void layout_free(struct layout *layout)
{
	free(layout->ranks.items);
	free(layout->tracks.items);
	*layout = (struct layout){0};
}
