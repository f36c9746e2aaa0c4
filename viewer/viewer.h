/* A report that is being viewed: what all requests share, and the connections that they take turns
 * with. Each request has a thread of its own. */
#pragma once

#include <pthread.h>

#include "display/index/glance.h"
#include "display/overview/overview.h"
#include "display/tracks/arrows.h"
#include "viewer/cache.h"

enum {
	SESSIONS = 4,
};

/* One request at a time has a session. */
struct session {
	sqlite3 *db; /* see cache_connect() */
	struct lane_reader lanes;
	struct lane_reader analysis_lanes; /* its `db` is NULL until the analysis is there */
	int64_t deadline_ns;
	bool is_taken;
};

struct viewer {
	struct cache cache;
	struct layout layout;  /* set before `is_indexed` */
	struct glance glance;  /* set before `has_glance` */
	int64_t time_limit_ns; /* of a request */

	pthread_mutex_t lock;
	pthread_cond_t session_freed;
	/* Under the lock. */
	bool has_glance;
	bool is_indexed;
	struct session sessions[SESSIONS];
	struct analysis_status analysis;
};

/* Opens what a user calls REPORT. It indexes that too, unless this would take long. A viewer lasts
 * as long as the process. */
int viewer_open(struct viewer *viewer, const char *report, const char *cache_folder);

/* If the index is still to be made: takes a glance, and then makes it. Call it once the server
 * runs. */
int viewer_finish_opening(struct viewer *viewer);

/* Returns whether the index is ready, and gives any glance, or NULL. */
bool viewer_is_indexed(struct viewer *viewer, const struct glance **glance);

/* Starts the analysis in a thread, unless it has been started. */
void viewer_start_analysis(struct viewer *viewer);

/* Waits for the index and a session, and tells how the analysis stands. If that is ready, the
 * session has it. */
struct session *viewer_take_session(struct viewer *viewer, struct analysis_status *analysis);
void viewer_return_session(struct viewer *viewer, struct session *session);

/* Makes statements on `db` fail with SQLITE_INTERRUPT from the time in `*deadline_ns` on. */
void deadline_watch(sqlite3 *db, int64_t *deadline_ns);
int64_t deadline_in(int64_t ns);
