#include "viewer/viewer.h"

#include <time.h>

#include "base/failure.h"
#include "model/open.h"
#include "report/merge/locate.h"

enum {
	/* The analysis keeps every event in memory. On a shared host, more is the user's choice. */
	MAX_EVENTS_ANALYSED_UNASKED = 4 * 1000 * 1000,
	/* Indexing so many takes well under a second. */
	MAX_EVENTS_INDEXED_FIRST = 200 * 1000,
	STEPS_BETWEEN_CLOCK_READS = 100,
};

int64_t deadline_in(int64_t ns)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec + ns;
}

static int is_past(void *deadline_ns)
{
	return deadline_in(0) > *(int64_t *)deadline_ns;
}

void deadline_watch(sqlite3 *db, int64_t *deadline_ns)
{
	sqlite3_progress_handler(db, STEPS_BETWEEN_CLOCK_READS, is_past, deadline_ns);
}

static void *run_analysis(void *context)
{
	struct viewer *viewer = context;
	int result = cache_make_analysis(&viewer->cache);

	pthread_mutex_lock(&viewer->lock);
	viewer->analysis.state = result < 0 ? ANALYSIS_FAILED : ANALYSIS_READY;
	viewer->analysis.failure = result < 0 ? copy_text(failure_message()) : NULL;
	pthread_mutex_unlock(&viewer->lock);
	return NULL;
}

void viewer_start_analysis(struct viewer *viewer)
{
	pthread_t thread;

	pthread_mutex_lock(&viewer->lock);
	if (viewer->analysis.state == ANALYSIS_UNASKED) {
		viewer->analysis =
			(struct analysis_status){ANALYSIS_FAILED, "no thread could be started"};
		if (pthread_create(&thread, NULL, run_analysis, viewer) == 0) {
			viewer->analysis.state = ANALYSIS_RUNNING;
			pthread_detach(thread);
		}
	}
	pthread_mutex_unlock(&viewer->lock);
}

/* All at once, so that they read the same file even if a merge replaces it later. */
static int open_sessions(struct viewer *viewer)
{
	for (int index = 0; index < SESSIONS; index++) {
		struct session *session = &viewer->sessions[index];

		session->db = cache_connect(&viewer->cache);
		if (!session->db)
			return -1;
		session->lanes = (struct lane_reader){.db = session->db, .schema = "main"};
		session->deadline_ns = INT64_MAX;
		deadline_watch(session->db, &session->deadline_ns);
	}
	return 0;
}

static int open_index(struct viewer *viewer)
{
	if (cache_make_index(&viewer->cache) < 0 || open_sessions(viewer) < 0)
		return -1;
	if (layout_read(&viewer->layout, viewer->sessions->db) < 0)
		return fail("%s is damaged (%s); delete it", viewer->cache.index,
			    failure_message());
	if (cache_has_analysis(&viewer->cache))
		viewer->analysis.state = ANALYSIS_READY;
	else if (viewer->layout.events <= MAX_EVENTS_ANALYSED_UNASKED)
		viewer_start_analysis(viewer);
	pthread_mutex_lock(&viewer->lock);
	viewer->is_indexed = true;
	pthread_cond_broadcast(&viewer->session_freed);
	pthread_mutex_unlock(&viewer->lock);
	return 0;
}

int viewer_open(struct viewer *viewer, const char *report, const char *cache_folder)
{
	sqlite3 *db = report_open_named(report);
	int64_t events = 0;
	int result = db ? cache_open(&viewer->cache, db, cache_folder) : -1;

	if (result == 0 && !cache_has_index(&viewer->cache))
		result = reading_count(&(struct reading){.db = db}, LARGE_EVENTS, &events);
	sqlite3_close_v2(db);
	pthread_mutex_init(&viewer->lock, NULL);
	pthread_cond_init(&viewer->session_freed, NULL);
	return result ?: events > MAX_EVENTS_INDEXED_FIRST ? 0 : open_index(viewer);
}

/* What makes the glance fail is left for the index to tell of. */
int viewer_finish_opening(struct viewer *viewer)
{
	if (viewer->is_indexed)
		return 0;

	sqlite3 *db = model_open_file(viewer->cache.report);
	bool has_glance = db && glance_take(&viewer->glance, db) == 0;

	sqlite3_close_v2(db);
	pthread_mutex_lock(&viewer->lock);
	viewer->has_glance = has_glance;
	pthread_mutex_unlock(&viewer->lock);
	return open_index(viewer);
}

bool viewer_is_indexed(struct viewer *viewer, const struct glance **glance)
{
	pthread_mutex_lock(&viewer->lock);

	bool is_indexed = viewer->is_indexed;

	*glance = viewer->has_glance ? &viewer->glance : NULL;
	pthread_mutex_unlock(&viewer->lock);
	return is_indexed;
}

static struct session *free_session(struct viewer *viewer)
{
	for (int index = 0; index < SESSIONS; index++)
		if (!viewer->sessions[index].is_taken)
			return &viewer->sessions[index];
	return NULL;
}

struct session *viewer_take_session(struct viewer *viewer, struct analysis_status *analysis)
{
	struct session *session;

	pthread_mutex_lock(&viewer->lock);
	while (!viewer->is_indexed || !(session = free_session(viewer)))
		pthread_cond_wait(&viewer->session_freed, &viewer->lock);
	session->is_taken = true;
	*analysis = viewer->analysis;
	pthread_mutex_unlock(&viewer->lock);

	session->deadline_ns = deadline_in(viewer->time_limit_ns);
	if (analysis->state != ANALYSIS_READY || session->analysis_lanes.db)
		return session;
	if (cache_attach_analysis(&viewer->cache, session->db) == 0)
		session->analysis_lanes =
			(struct lane_reader){.db = session->db, .schema = "analysis"};
	else
		*analysis = (struct analysis_status){ANALYSIS_FAILED,
						     "its file has gone from the cache"};
	return session;
}

void viewer_return_session(struct viewer *viewer, struct session *session)
{
	for (sqlite3_stmt *each = NULL; (each = sqlite3_next_stmt(session->db, each));)
		sqlite3_reset(each);
	pthread_mutex_lock(&viewer->lock);
	session->is_taken = false;
	pthread_cond_signal(&viewer->session_freed);
	pthread_mutex_unlock(&viewer->lock);
}
