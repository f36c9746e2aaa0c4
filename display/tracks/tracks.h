/* A report as a timeline has it: ranks, their processes, and the tracks of those. The viewer and
 * the exports share this, so that they show the same. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "common/roles.h"
#include "report/store/database.h"

/* The part of a report that is wanted: what overlaps a span of time, on some ranks. */
struct excerpt {
	int64_t from;
	int64_t to;
	const char *ranks; /* a rank list; "" for all */
};

#define WHOLE_REPORT ((struct excerpt){INT64_MIN, INT64_MAX, ""})

/* In this order, the ranks of a program are together, and so are those that it has on a host. */
struct traced_rank {
	int64_t step;
	int64_t rank;
	char *program;
	char *host;
	int64_t start;
	int64_t end;
};

struct traced_process {
	int64_t process_id;
	int64_t pid;
	size_t rank_index;
	char *program;
	int64_t end; /* the last that is known of it */
};

enum track_kind {
	TRACK_THREAD,
	TRACK_RANGES, /* a thread's ranges that need not nest in its calls */
	TRACK_STREAM,
	TRACK_COUNTER,
};

struct track {
	enum track_kind kind;
	const struct traced_process *process;
	char *name;
	int64_t tid;	  /* of a thread or its ranges */
	int64_t device;	  /* of a stream; -1 if it has none */
	int64_t stream;	  /* the same */
	const char *unit; /* of a counter */
	bool is_of_host;  /* a counter of the process's whole host */
	int64_t length;	  /* events or values */
	int64_t key;	  /* the thread_id, or the counter's number */
	bool is_sorted;	  /* by id, its events are in the order of a walk */
};

struct tracks {
	sqlite3 *db;
	struct excerpt excerpt;
	int64_t start; /* of the whole report; at most 0 */
	int64_t end;
	int64_t events; /* on the tracks, at any time */
	VECTOR(struct traced_rank) ranks;
	VECTOR(struct traced_process) processes; /* by rank */
	VECTOR(struct track) list;		 /* by process, then kind */
	VECTOR(uint8_t) name_roles;		 /* by name_id */
};

/* Reads every event once, and makes temporary tables on `db`. Free `tracks` also after a failure.
 */
int tracks_survey(struct tracks *tracks, sqlite3 *db, struct excerpt excerpt);
void tracks_free(struct tracks *tracks);

static inline enum role tracks_name_role(const struct tracks *tracks, int64_t name_id)
{
	return (uint64_t)name_id < tracks->name_roles.count ? tracks->name_roles.items[name_id]
							    : ROLE_OTHER;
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
