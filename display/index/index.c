#include "display/index/index.h"

#include "base/progress.h"
#include "display/index/call_tree.h"
#include "display/index/lane.h"
#include "display/index/matrix.h"
#include "display/index/rank_times.h"
#include "display/index/summed.h"
#include "display/tracks/counters.h"
#include "display/tracks/walk.h"

struct indexing {
	const struct tracks *tracks;
	sqlite3_stmt *insert;
	sqlite3_stmt *stalls;
	struct call_tree calls;
	struct rank_writer *rank; /* in hand */
	/* Of the track in hand. */
	const struct track *track;
	int64_t track_id;
	int64_t gaps_track;
	struct lane_writer *lanes[ROWS_A_TRACK];
	VECTOR(VECTOR(int))
	subtrack_rows; /* by subtrack and depth: a row, given out when first needed */
	int rows;
	int64_t hidden;
	struct name_totals standby; /* only to list each name once */
	struct piece value;	    /* a counter's latest, which lasts until the next */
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
	const struct model *model = &indexing->tracks->model;
	uint32_t thread = track_thread_index(indexing->tracks, indexing->track);
	int row = row_of(indexing, event);

	call_tree_enter(&indexing->calls, event);
	rank_writer_see(indexing->rank, thread, event);
	if (model_is_standby(model, thread, event->role))
		name_totals_add(&indexing->standby,
				&(struct name_total){.name_id = event->name_id});
	if (!event->has_ended &&
	    database_run(model->db, "INSERT INTO view_unfinished VALUES (%lld, %lld)",
			 (long long)event->event_id, (long long)event->end) < 0)
		return -1;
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

static int write_stalls(struct indexing *indexing)
{
	int result;

	sqlite3_reset(indexing->stalls);
	sqlite3_bind_int64(indexing->stalls, 1, indexing->track->process->id);
	sqlite3_bind_int64(indexing->stalls, 2, indexing->track->thread->tid);
	while ((result = database_step(indexing->stalls)) > 0)
		if (write_to(indexing, ROW_STALLS,
			     (struct piece){.start = sqlite3_column_int64(indexing->stalls, 0),
					    .end = sqlite3_column_int64(indexing->stalls, 1)}) < 0)
			return -1;
	return result;
}

static int write_gaps(struct indexing *indexing, const struct process *process)
{
	const span_set *recorded = &process->recorded;
	int result = 0;

	for (size_t index = 0; result == 0 && index <= recorded->count; index++) {
		struct piece gap = {.start = index ? recorded->items[index - 1].end
						   : process->life.start,
				    .end = index < recorded->count ? recorded->items[index].start
								   : process->life.end};

		if (gap.start < gap.end)
			result = write_to(indexing, ROW_UNRECORDED, gap);
	}
	indexing->gaps_track = indexing->lanes[ROW_UNRECORDED] ? indexing->track_id : -1;
	return result;
}

static int write_lanes(struct indexing *indexing, const struct track *track)
{
	const struct tracks *tracks = indexing->tracks;

	if (track_is_first_of_process(tracks, track) && write_gaps(indexing, track->process) < 0)
		return -1;
	if (track->kind == TRACK_COUNTER)
		return counter_walk(tracks, track, take_value, indexing)
			       ?: take_value(indexing, track->process->life.end, 0);
	call_tree_choose_root(&indexing->calls, track->kind);
	if (track_walk(tracks, track, (struct walker){enter, .context = indexing}) < 0)
		return -1;
	return track->kind == TRACK_THREAD ? write_stalls(indexing) : 0;
}

static int add_track(struct indexing *indexing, const struct track *track)
{
	static const char *const kinds[] = {"thread", "ranges", "stream", "counter"};
	const struct process *process = track->process;
	const struct thread *thread = track->thread;
	sqlite3 *db = indexing->tracks->db;

	indexing->track = track;
	indexing->track_id = track - indexing->tracks->list.items;
	indexing->subtrack_rows.count = 0;
	indexing->rows = 0;
	indexing->hidden = 0;
	indexing->value.has_values = false;

	int result = write_lanes(indexing, track);

	for (int row = 0; row < ROWS_A_TRACK; row++) {
		result |= lane_writer_finish(indexing->lanes[row]);
		indexing->lanes[row] = NULL;
	}
	vector_for_each(name, &indexing->standby.names)
		result = result
				 ?: database_run(db, "INSERT INTO view_standby VALUES (%lld, %lld)",
						 (long long)indexing->track_id,
						 (long long)name->name_id);
	name_totals_clear(&indexing->standby);
	if (result < 0)
		return -1;
	return database_run(
		db,
		"INSERT INTO view_tracks VALUES (%lld, %lld, %lld, %lld, %Q, %Q, %Q, %Q, %d,"
		" nullif(%lld, 0), %lld, %lld, %lld, %lld, %d, %lld, %lld)",
		(long long)indexing->track_id, (long long)track->rank_id, (long long)process->id,
		(long long)process->pid, process->program, kinds[track->kind], track->name,
		track->unit, track->is_of_host, thread ? (long long)thread->id : 0,
		thread ? (long long)thread->tid : 0, (long long)track->device,
		(long long)track->stream, (long long)track->length, indexing->rows,
		(long long)indexing->hidden, (long long)indexing->gaps_track);
}

/* Returns the query for a thread's stalls. */
static sqlite3_stmt *create_tables(const struct tracks *tracks, const char *schema)
{
	if (database_run(
		    tracks->db,
		    "CREATE TABLE %s.view_extent AS SELECT %lld AS start, %lld AS end, %lld AS events;"
		    "CREATE TABLE %s.view_tracks (track_id INTEGER PRIMARY KEY, rank_id, process_id, pid,"
		    " program, kind, name, unit, is_of_host, thread_id, tid, device, stream, length, rows,"
		    " hidden, gaps_track, UNIQUE (thread_id, kind));"
		    "CREATE INDEX %s.view_stream_order ON view_tracks (process_id, device, stream, tid);"
		    "CREATE TABLE %s.view_standby (track_id, name_id);"
		    "CREATE TABLE %s.view_unfinished (event_id INTEGER PRIMARY KEY, end);"
		    "CREATE TEMP TABLE view_stalls AS SELECT process_id, tid, start, end FROM stalls;"
		    "CREATE INDEX temp.view_stall_order ON view_stalls (process_id, tid, start)",
		    schema, (long long)tracks->start, (long long)tracks->end,
		    (long long)tracks->events, schema, schema, schema, schema) < 0)
		return NULL;
	return database_prepare(tracks->db, "SELECT start, end FROM view_stalls "
					    "WHERE process_id = ? AND tid = ? ORDER BY start");
}

int index_build(const struct tracks *tracks, const char *schema)
{
	AUTO_FINALIZE sqlite3_stmt *insert = lanes_create(tracks->db, schema);
	AUTO_FINALIZE sqlite3_stmt *stalls = insert ? create_tables(tracks, schema) : NULL;
	struct indexing indexing = {.tracks = tracks, .insert = insert, .stalls = stalls};
	int result = stalls ? rank_times_create(tracks->db, schema) : -1;

	progress_step("indexing", tracks->events);
	for (size_t rank_id = 0, next = 0; result == 0 && rank_id < tracks->ranks.count;
	     rank_id++) {
		indexing.rank = rank_writer_new(tracks, rank_id, schema, insert);
		while (result == 0 && next < tracks->list.count &&
		       tracks->list.items[next].rank_id == rank_id)
			result = add_track(&indexing, &tracks->list.items[next++]);
		result |= rank_writer_finish(indexing.rank);
	}
	if (result == 0)
		result = call_tree_store(&indexing.calls, tracks->db, schema);
	if (result == 0)
		result = matrix_build(tracks, schema) ?: summed_build(tracks, schema);
	call_tree_free(&indexing.calls);
	for (size_t subtrack = 0; subtrack < indexing.subtrack_rows.capacity; subtrack++)
		free(indexing.subtrack_rows.items[subtrack].items);
	free(indexing.subtrack_rows.items);
	return result;
}
