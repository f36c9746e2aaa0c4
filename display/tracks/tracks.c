/* Finds a report's tracks. Events have no index, so one pass notes for each thread the ranges of
 * ids that hold its events, and whether they are in order there. A thread usually has one range. It
 * has several if its id was given out again, with other threads' events between them. */
#include "display/tracks/tracks.h"

#include <string.h>

#include "base/failure.h"
#include "base/progress.h"
#include "base/rank_list.h"
#include "display/tracks/counters.h"
#include "display/tracks/streams.h"

enum {
	EVENT_TRACK_KINDS = TRACK_STREAM + 1,
	SURVEY_COLUMNS = 5,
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
	int64_t end;
	bool is_unsorted;
};

struct survey {
	struct tracks *tracks;
	int64_t last_thread;
	struct thread_events (*threads)[EVENT_TRACK_KINDS]; /* by thread_id */
	VECTOR(struct id_range) ranges;
};

static int read_name_roles(struct tracks *tracks)
{
	AUTO_FINALIZE sqlite3_stmt *name = database_prepare(
		tracks->db, "SELECT name_id, role FROM names "
			    "WHERE name_id BETWEEN 0 AND (SELECT count(*) FROM names) ORDER BY 1");
	int result;

	while ((result = database_step(name)) > 0) {
		int role = ROLE_COUNT - 1;

		while (role && strcmp(role_word(role), database_text(name, 1)) != 0)
			role--;
		tracks->name_roles.count = (size_t)sqlite3_column_int64(name, 0);
		*vector_push(&tracks->name_roles) = (uint8_t)role;
	}
	return result;
}

/* A rank goes by its MPI program, or else by its last one: wrapper scripts come before. */
static int read_ranks_and_processes(struct tracks *tracks)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		tracks->db,
		"WITH ended AS ("
		" SELECT p.*, coalesce(p.end, t.end, p.start) AS seen"
		" FROM processes p LEFT JOIN tasks t USING (task_id)),"
		"named AS ("
		" SELECT *, min(start) OVER place AS first_seen, max(seen) OVER place AS last_seen,"
		"  first_value(program) OVER (PARTITION BY step, rank ORDER BY world_size IS NULL,"
		"   process_id IN (SELECT process_id FROM threads) DESC, parent_pid IN"
		"   (SELECT pid FROM processes WHERE process_id IN (SELECT process_id FROM threads)),"
		"   process_id DESC) AS main, min(host) OVER place AS node"
		" FROM ended WINDOW place AS (PARTITION BY step, rank)) "
		"SELECT step, rank, main, node, first_seen, last_seen, process_id, pid, program, seen "
		"FROM named ORDER BY step, min(rank) OVER (PARTITION BY step, main),"
		" min(rank) OVER (PARTITION BY step, main, node), rank, process_id");
	struct traced_rank *rank = NULL;
	int result;

	while ((result = database_step(row)) > 0) {
		struct traced_rank next = {.step = sqlite3_column_int64(row, 0),
					   .rank = sqlite3_column_int64(row, 1),
					   .start = sqlite3_column_int64(row, 4),
					   .end = sqlite3_column_int64(row, 5)};

		if (next.start < tracks->start)
			tracks->start = next.start;
		if (next.end > tracks->end)
			tracks->end = next.end;
		if (!rank_list_has(tracks->excerpt.ranks, next.rank))
			continue;
		if (!rank || rank->step != next.step || rank->rank != next.rank) {
			next.program = copy_text(database_text(row, 2));
			next.host = copy_text(database_text(row, 3));
			rank = vector_push(&tracks->ranks);
			*rank = next;
		}
		*vector_push(&tracks->processes) =
			(struct traced_process){.process_id = sqlite3_column_int64(row, 6),
						.pid = sqlite3_column_int64(row, 7),
						.rank_index = tracks->ranks.count - 1,
						.program = copy_text(database_text(row, 8)),
						.end = sqlite3_column_int64(row, 9)};
	}
	return result;
}

/* note_event(event_id, thread_id, name_id, start, duration). As an aggregate it saves the trip
 * through sqlite3_step() for each row. */
static void sql_note_event(sqlite3_context *context, int count, sqlite3_value **values)
{
	struct survey *survey = sqlite3_user_data(context);
	int64_t event_id = sqlite3_value_int64(values[0]);
	int64_t thread_id = sqlite3_value_int64(values[1]);
	enum track_kind kind =
		track_kind_for(tracks_name_role(survey->tracks, sqlite3_value_int64(values[2])));
	int64_t start = sqlite3_value_int64(values[3]);
	int64_t duration = sqlite3_value_int64(values[4]);
	bool has_ended = sqlite3_value_type(values[4]) != SQLITE_NULL;
	int64_t length = has_ended ? duration : INT64_MAX;

	(void)count;
	if (thread_id < 1 || thread_id > survey->last_thread) {
		sqlite3_result_error(context, "an event has no thread", -1);
		return;
	}

	struct thread_events *events = &survey->threads[thread_id][kind];

	if (!events->count ||
	    event_id - survey->ranges.items[events->last_range].last > MAX_IDS_SKIPPED) {
		events->last_range = survey->ranges.count;
		*vector_push(&survey->ranges) =
			(struct id_range){thread_id, kind, event_id, event_id};
	}
	survey->ranges.items[events->last_range].last = event_id;
	if (events->count++ &&
	    (start < events->last_start || (start == events->last_start && events->last_duration &&
					    length > events->last_duration)))
		events->is_unsorted = true;
	events->last_start = start;
	events->last_duration = length;
	if (start + duration > events->end)
		events->end = start + duration;
	if (start < survey->tracks->start)
		survey->tracks->start = start;
	progress_advance(1);
}

static void sql_no_result(sqlite3_context *context)
{
	sqlite3_result_null(context);
}

static int scan_events(struct survey *survey)
{
	sqlite3 *db = survey->tracks->db;
	int64_t last_event;

	if (database_integer(db, &survey->last_thread, "SELECT max(thread_id) FROM threads") < 0 ||
	    database_integer(db, &last_event, "SELECT max(event_id) FROM raw_events") < 0)
		return -1;
	survey->threads = allocate((size_t)survey->last_thread + 1, sizeof(*survey->threads));
	progress_step("finding the tracks", last_event);
	sqlite3_create_function(db, "note_event", SURVEY_COLUMNS, SQLITE_UTF8, survey, NULL,
				sql_note_event, sql_no_result);

	int result = database_run(
		db,
		"SELECT note_event(event_id, thread_id, name_id, start, duration) FROM raw_events");

	sqlite3_create_function(db, "note_event", SURVEY_COLUMNS, SQLITE_UTF8, NULL, NULL, NULL,
				NULL);
	return result;
}

static void add_thread_track(struct tracks *tracks, const struct traced_process *process,
			     sqlite3_stmt *thread, enum track_kind kind,
			     const struct thread_events *events)
{
	long long tid = sqlite3_column_int64(thread, 1);
	const char *name = database_text(thread, 2);
	const char *suffix = kind == TRACK_RANGES ? ", start/end ranges" : "";
	struct track *track = vector_push(&tracks->list);

	*track = (struct track){.kind = kind,
				.process = process,
				.tid = tid,
				.length = events->count,
				.key = sqlite3_column_int64(thread, 0),
				.is_sorted = !events->is_unsorted};
	if (*name && strcmp(name, process->program) != 0)
		track->name = format_text("%s %lld%s", name, tid, suffix);
	else if (tid == process->pid)
		track->name = format_text("main thread%s", suffix);
	else
		track->name = format_text("thread %lld%s", tid, suffix);
}

static int add_process_tracks(struct survey *survey, struct traced_process *process,
			      sqlite3_stmt *thread)
{
	struct tracks *tracks = survey->tracks;
	bool has_device_work = false;
	int result;

	sqlite3_reset(thread);
	sqlite3_bind_int64(thread, 1, process->process_id);
	while ((result = database_step(thread)) > 0) {
		for (int kind = 0; kind < EVENT_TRACK_KINDS; kind++) {
			const struct thread_events *events =
				&survey->threads[sqlite3_column_int64(thread, 0)][kind];

			if (!events->count)
				continue;
			tracks->events += events->count;
			if (events->end > process->end)
				process->end = events->end;
			if (kind == TRACK_STREAM)
				has_device_work = true;
			else
				add_thread_track(tracks, process, thread, kind, events);
		}
	}
	if (process->end > tracks->ranks.items[process->rank_index].end)
		tracks->ranks.items[process->rank_index].end = process->end;
	if (process->end > tracks->end)
		tracks->end = process->end;
	if (result == 0 && has_device_work)
		result = streams_add(tracks, process);
	return result < 0 ? -1 : counters_add(tracks, process);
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

	progress_step("sorting GPU work and counters", (int64_t)tracks->processes.count);
	if (list_threads(tracks->db) < 0 || list_ranges(survey) < 0 ||
	    streams_begin(tracks->db) < 0 || counters_begin(tracks->db) < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *thread = database_prepare(
		tracks->db, "SELECT thread_id, tid, name FROM track_threads WHERE process_id = ?");

	vector_for_each(process, &tracks->processes) {
		if (!thread || add_process_tracks(survey, process, thread) < 0)
			return -1;
		progress_advance(1);
	}
	return 0;
}

int tracks_survey(struct tracks *tracks, sqlite3 *db, struct excerpt excerpt)
{
	struct survey survey = {.tracks = tracks};

	*tracks = (struct tracks){.db = db, .excerpt = excerpt};
	if (read_name_roles(tracks) < 0 || read_ranks_and_processes(tracks) < 0)
		return -1;
	if (*excerpt.ranks && !tracks->ranks.count)
		return fail("the report has none of the ranks %s; its `processes` view lists them",
			    excerpt.ranks);

	int result = scan_events(&survey) < 0 ? -1 : add_tracks(&survey);

	free(survey.threads);
	free(survey.ranges.items);
	return result;
}

void tracks_free(struct tracks *tracks)
{
	vector_for_each(rank, &tracks->ranks) {
		free(rank->program);
		free(rank->host);
	}
	vector_for_each(process, &tracks->processes)
		free(process->program);
	vector_for_each(track, &tracks->list)
		free(track->name);
	free(tracks->ranks.items);
	free(tracks->processes.items);
	free(tracks->list.items);
	free(tracks->name_roles.items);
}
