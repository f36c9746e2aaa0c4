/* A report as a timeline has it: ranks, their processes, and the tracks of those. The viewer and
 * the exports share this, so that they show the same. */
#pragma once

#include "model/busy.h"

/* The part of a report that is wanted: what overlaps a span of time, on some ranks. */
struct excerpt {
	int64_t from;
	int64_t to;
	const char *ranks; /* a rank list; "" for all */
};

#define WHOLE_REPORT ((struct excerpt){INT64_MIN, INT64_MAX, ""})

static inline bool excerpt_is_whole(const struct excerpt *excerpt)
{
	return !*excerpt->ranks && excerpt->from == INT64_MIN && excerpt->to == INT64_MAX;
}

enum track_kind {
	TRACK_THREAD,
	TRACK_RANGES, /* a thread's ranges that need not nest in its calls */
	TRACK_STREAM,
	TRACK_COUNTER,
};

struct track {
	enum track_kind kind;
	const struct process *process;
	size_t rank_id; /* its place in the `ranks` below */
	char *name;
	const struct thread *thread; /* of a thread or its ranges */
	int64_t device;		     /* of a stream; -1 if it has none */
	int64_t stream;		     /* the same */
	const char *unit;	     /* of a counter */
	bool is_of_host;	     /* a counter of the process's whole host */
	int64_t length;		     /* events or values */
	int counter_family;
	bool is_sorted; /* by id, its events are in the order of a walk */
};

/* Queries for scan_run(), which give a track's (event_id, name_id, start, duration, count), outer
 * events first. A thread's may have some of its other tracks' events among them. */
enum track_scan {
	SCAN_THREAD,	      /* by thread_id and enum track_kind */
	SCAN_UNSORTED_THREAD, /* the same */
	SCAN_STREAM,	      /* by process_id, device and stream */
	TRACK_SCANS,
};

struct tracks {
	sqlite3 *db;
	struct excerpt excerpt;
	int64_t start; /* of the whole report; at most 0 */
	int64_t end;
	int64_t events; /* on the tracks, at any time */
	struct model model;
	struct busy busy; /* by the model's ranks */
	/* Those of the excerpt. A program's are together, and so are those that it has on a host.
	 */
	VECTOR(const struct rank *) ranks;
	VECTOR(struct track) list; /* by rank, process and kind */
	sqlite3_stmt *scans[TRACK_SCANS];
};

/* Reads every event once, and makes temporary tables on `db`. `tracks` must not move, and is to be
 * freed also after a failure.
 */
int tracks_survey(struct tracks *tracks, sqlite3 *db, struct excerpt excerpt);
void tracks_free(struct tracks *tracks);

/* Makes the temporary table excerpt_processes (process_id, rank, last_seen). */
int tracks_list_processes(const struct tracks *tracks);

static inline const char *tracks_host(const struct tracks *tracks, const struct rank *rank)
{
	return tracks->model.processes.items[rank->main_process].host;
}

/* A stream goes by the first thread of its process. */
static inline uint32_t track_thread_index(const struct tracks *tracks, const struct track *track)
{
	return track->thread ? (uint32_t)(track->thread - tracks->model.threads.items)
			     : track->process->first_thread;
}

static inline enum track_kind track_kind_for(enum role role)
{
	if (role_family(role) == FAMILY_DEVICE_WORK)
		return TRACK_STREAM;
	return role == ROLE_OPEN_RANGE ? TRACK_RANGES : TRACK_THREAD;
}

static inline bool track_is_first_of_process(const struct tracks *tracks, const struct track *track)
{
	return track == tracks->list.items || track[-1].process != track->process;
}
