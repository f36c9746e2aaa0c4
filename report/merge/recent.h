/* The recent part of a task's log or report, for a snapshot: what the task said of itself, each
 * thread's latest events, and the events that have not ended.
 *
 * Such an event may have begun anywhere, so a file must be read through once. What that leaves is
 * kept in the user's cache, and the next snapshot reads only what has been added since.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RECENT_SUFFIX ".trace-recent"

struct recent_request {
	uint64_t events;	  /* to be shared among the task's threads */
	const char *work_folder;  /* for the copies, which the caller removes */
	const char *cache_folder; /* it need not exist, and may be of no use */
	bool has_grown_cache;	  /* set when a file is put there */
};

/* These return a path that the caller frees. It is the file's own if that is short, and also if it
 * cannot be cut: merge then reads it, or says what is wrong with it. */
char *recent_log(const char *path, struct recent_request *request);
char *recent_report(const char *path, struct recent_request *request);
