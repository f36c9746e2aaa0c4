/* Finds a report's tracks. Events have no index, so one pass notes for each thread the ranges of
 * ids that hold its events, and whether they are in order there. A thread usually has one range. It
 * has several if its id was given out again, with other threads' events between them. */
#include "display/tracks/tracks.h"

#include <string.h>

#include "base/failure.h"
#include "base/map.h"
#include "base/progress.h"
#include "base/rank_list.h"
#include "display/tracks/counters.h"
#include "display/tracks/streams.h"

enum {
	EVENT_TRACK_KINDS = TRACK_STREAM + 1,
	/* Past so many ids of other events, a seek is quicker than steps. */
	MAX_IDS_SKIPPED = 64,
};

struct id_range {
	int64_t thread_id;
	enum track_kind kind;
	int64_t first;
	int64_t last;
};

/* Those of a thread that go to one kind of track. */
struct thread_events {
	int64_t count;
	size_t last_range;
	int64_t last_start;
	int64_t last_duration;
	bool is_unsorted;
};

struct survey {
	struct tracks *tracks;
	struct thread_events (*threads)[EVENT_TRACK_KINDS]; /* by the model's threads */
	VECTOR(struct id_range) ranges;
};

static void note_event(void *state, const struct scanned_event *event)
{
	struct survey *survey = state;
	struct tracks *tracks = survey->tracks;
	enum track_kind kind = track_kind_for(event->role);
	struct thread_events *events = &survey->threads[event->thread][kind];
	int64_t start = event->span.start;
	int64_t length = event->is_open ? INT64_MAX : span_ns(event->span);

	if (!events->count ||
	    event->id - survey->ranges.items[events->last_range].last > MAX_IDS_SKIPPED) {
		events->last_range = survey->ranges.count;
		*vector_push(&survey->ranges) = (struct id_range){
			tracks->model.threads.items[event->thread].id, kind, event->id, event->id};
	}
	survey->ranges.items[events->last_range].last = event->id;
	if (events->count++ &&
	    (start < events->last_start || (start == events->last_start && events->last_duration &&
					    length > events->last_duration)))
		events->is_unsorted = true;
	events->last_start = start;
	events->last_duration = length;
	tracks->start = least(tracks->start, start);
	tracks->end = most(tracks->end, event->span.end);
	busy_count(&tracks->busy, event);
	progress_advance(1);
}

static int scan_events(struct survey *survey)
{
	struct tracks *tracks = survey->tracks;
	int64_t last_event;

	if (database_integer(tracks->db, &last_event, "SELECT max(event_id) FROM raw_events") < 0)
		return -1;
	tracks->busy = busy_by_rank(&tracks->model);
	survey->threads = allocate(tracks->model.threads.count, sizeof(*survey->threads));
	progress_step("finding the tracks", last_event);
	return model_scan(&tracks->model, NULL, note_event, survey);
}

/* A rank, after the first that shares its step and program, and the first that shares its host too.
 */
struct ordered_rank {
	int64_t first_of_program;
	int64_t first_of_host;
	const struct rank *rank;
};

static int64_t first_with(struct map *firsts, const struct rank *rank, const char *host,
			  size_t index)
{
	AUTO_FREE char *key = format_text("%lld %zu %s%s", (long long)rank->step,
					  strlen(rank->program), rank->program, host);
	int64_t *first = map_at(firsts, key, strlen(key));

	return *first = *first ?: (int64_t)index;
}

static int by_program_and_host(const void *left, const void *right)
{
	const struct ordered_rank *one = left;
	const struct ordered_rank *other = right;

	return order_of(one->first_of_program, other->first_of_program)
		       ?: order_of(one->first_of_host, other->first_of_host)
		       ?: order_of(one->rank->number, other->rank->number);
}

static void list_ranks(struct tracks *tracks)
{
	size_t count = tracks->model.ranks.count;
	AUTO_FREE struct ordered_rank *ordered = allocate(count, sizeof(*ordered));
	struct map firsts = {0};

	for (size_t index = 1; index < count; index++) {
		const struct rank *rank = &tracks->model.ranks.items[index];

		ordered[index].first_of_program = first_with(&firsts, rank, "", index);
		ordered[index].first_of_host =
			first_with(&firsts, rank, tracks_host(tracks, rank), index);
		ordered[index].rank = rank;
		tracks->start = least(tracks->start, rank->life.start);
		tracks->end = most(tracks->end, rank->life.end);
	}
	map_clear(&firsts);
	qsort(ordered + 1, count - 1, sizeof(*ordered), by_program_and_host);
	for (size_t index = 1; index < count; index++)
		if (rank_list_has(tracks->excerpt.ranks, ordered[index].rank->number))
			*vector_push(&tracks->ranks) = ordered[index].rank;
}

static char *thread_track_name(const struct track *track, const char *name)
{
	const char *suffix = track->kind == TRACK_RANGES ? ", start/end ranges" : "";
	long long tid = track->thread->tid;

	if (*name && strcmp(name, track->process->program) != 0)
		return format_text("%s %lld%s", name, tid, suffix);
	if (tid == track->process->pid)
		return format_text("main thread%s", suffix);
	return format_text("thread %lld%s", tid, suffix);
}

/* `place` is a track that has only its process and rank. */
static int add_process_tracks(struct survey *survey, struct track place, sqlite3_stmt *row)
{
	struct tracks *tracks = survey->tracks;
	bool has_device_work = false;
	int result = database_look_up(row, place.process->id);

	for (; result > 0; result = database_step(row)) {
		uint32_t thread = model_thread_index(&tracks->model, sqlite3_column_int64(row, 0));

		for (int kind = 0; kind < EVENT_TRACK_KINDS; kind++) {
			const struct thread_events *events = &survey->threads[thread][kind];
			struct track track = place;

			tracks->events += events->count;
			has_device_work |= events->count && kind == TRACK_STREAM;
			if (!events->count || kind == TRACK_STREAM)
				continue;
			track.kind = kind;
			track.thread = &tracks->model.threads.items[thread];
			track.length = events->count;
			track.is_sorted = !events->is_unsorted;
			track.name = thread_track_name(&track, database_text(row, 1));
			*vector_push(&tracks->list) = track;
		}
	}
	if (result == 0 && has_device_work)
		result = streams_add(tracks, place);
	return result < 0 ? -1 : counters_add(tracks, place);
}

/* A name that the program gave a thread counts more than the kernel's. */
static int list_threads(sqlite3 *db)
{
	return database_run(
		db, "CREATE TEMP TABLE track_threads (process_id, tid, thread_id, name,"
		    " PRIMARY KEY (process_id, tid, thread_id)) WITHOUT ROWID;"
		    "INSERT INTO track_threads"
		    " SELECT process_id, coalesce(tid, 0), thread_id, coalesce(n.name, t.name)"
		    " FROM threads t LEFT JOIN nvtx_thread_names n USING (process_id, tid)"
		    " WHERE thread_id > 0");
}

static int list_ranges(const struct survey *survey)
{
	sqlite3 *db = survey->tracks->db;

	if (database_run(
		    db,
		    "CREATE TEMP TABLE track_id_ranges (thread_id INTEGER, kind INTEGER,"
		    " first INTEGER, last INTEGER, PRIMARY KEY (thread_id, kind, first)) WITHOUT ROWID") <
	    0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *insert =
		database_prepare(db, "INSERT INTO track_id_ranges VALUES (?, ?, ?, ?)");

	vector_for_each(range, &survey->ranges) {
		sqlite3_bind_int(insert, 2, range->kind);
		sqlite3_bind_int64(insert, 3, range->first);
		sqlite3_bind_int64(insert, 4, range->last);
		if (database_look_up(insert, range->thread_id) < 0)
			return -1;
		sqlite3_reset(insert);
	}
	return 0;
}

static int add_tracks(struct survey *survey)
{
	struct tracks *tracks = survey->tracks;
	const struct model *model = &tracks->model;

	progress_step("sorting GPU work and counters", (int64_t)tracks->ranks.count);
	if (list_threads(tracks->db) < 0 || list_ranges(survey) < 0 ||
	    streams_begin(tracks->db) < 0 || counters_begin(tracks->db) < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *threads = database_prepare(
		tracks->db, "SELECT thread_id, name FROM track_threads WHERE process_id = ?");

	for (size_t rank_id = 0; rank_id < tracks->ranks.count; rank_id++) {
		uint32_t rank = (uint32_t)(tracks->ranks.items[rank_id] - model->ranks.items);
		const struct process *process =
			model->processes.items +
			COUNT_LEADING(index, model->processes.count,
				      model->processes.items[index].rank < rank);

		for (; process < model->processes.items + model->processes.count &&
		       process->rank == rank;
		     process++)
			if (add_process_tracks(
				    survey, (struct track){.process = process, .rank_id = rank_id},
				    threads) < 0)
				return -1;
		progress_advance(1);
	}
	return 0;
}

#define OF_THREAD                                                                                  \
	"SELECT e.* FROM track_id_ranges r CROSS JOIN raw_events e"                                \
	" ON event_id BETWEEN first AND last AND +e.thread_id = ?1 WHERE r.thread_id = ?1 AND r.kind = ?2"
#define OUTER_FIRST " ORDER BY start, duration IS NOT NULL, duration DESC, event_id LIMIT -1"

static int prepare_scans(struct tracks *tracks)
{
	static const char *const sources[TRACK_SCANS] = {
		/* The join's loops give the order of the ids. Asked for that, SQLite would sort. */
		[SCAN_THREAD] = "(" OF_THREAD ")",
		[SCAN_UNSORTED_THREAD] = "(" OF_THREAD OUTER_FIRST ")",
		[SCAN_STREAM] =
			"(SELECT *, 1 AS count FROM track_gpu_work"
			" WHERE process_id = ? AND device = ? AND stream = ?" OUTER_FIRST ")"};

	for (int scan = 0; scan < TRACK_SCANS; scan++) {
		tracks->scans[scan] = scan_prepare(
			tracks->db, "event_id, name_id, start, duration, count", sources[scan]);
		if (!tracks->scans[scan])
			return -1;
	}
	return 0;
}

static bool has_chosen_rank(const struct tracks *tracks)
{
	for (size_t index = 1; index < tracks->model.ranks.count; index++)
		if (rank_list_has(tracks->excerpt.ranks, tracks->model.ranks.items[index].number))
			return true;
	return false;
}

int tracks_survey(struct tracks *tracks, sqlite3 *db, struct excerpt excerpt)
{
	struct survey survey = {.tracks = tracks};

	*tracks = (struct tracks){.db = db, .excerpt = excerpt};
	if (model_load(&tracks->model, db) < 0)
		return -1;
	if (*excerpt.ranks && !has_chosen_rank(tracks))
		return fail("the report has none of the ranks %s; its `processes` view lists them",
			    excerpt.ranks);

	int result = scan_events(&survey);

	if (result == 0) {
		list_ranks(tracks);
		result = add_tracks(&survey) ?: prepare_scans(tracks);
	}
	free(survey.threads);
	free(survey.ranges.items);
	return result;
}

int tracks_list_processes(const struct tracks *tracks)
{
	int result = database_run(tracks->db, "CREATE TEMP TABLE excerpt_processes"
					      " (process_id INTEGER PRIMARY KEY, rank, last_seen)");

	vector_for_each(process, &tracks->model.processes) {
		int64_t rank = tracks->model.ranks.items[process->rank].number;

		if (result == 0 && process->rank && rank_list_has(tracks->excerpt.ranks, rank))
			result = database_run(
				tracks->db,
				"INSERT INTO excerpt_processes VALUES (%lld, %lld, %lld)",
				(long long)process->id, (long long)rank,
				(long long)process->life.end);
	}
	return result;
}

void tracks_free(struct tracks *tracks)
{
	vector_for_each(track, &tracks->list)
		free(track->name);
	for (int scan = 0; scan < TRACK_SCANS; scan++)
		sqlite3_finalize(tracks->scans[scan]);
	free(tracks->ranks.items);
	free(tracks->list.items);
	busy_free(&tracks->busy);
	model_free(&tracks->model);
}
