/* The viewer's HTTP interface, below /SECRET/api/v1/. docs/viewer-routes.md describes it. */
#pragma once

#include <stdio.h>

#include "display/index/sums.h"
#include "viewer/routes/rows.h"
#include "viewer/viewer.h"

struct request {
	struct viewer *viewer;
	const char *(*parameter)(void *connection, const char *name);
	void *connection;
	const char *body;
	FILE *out;

	/* route_run() sets these. */
	const struct layout *layout;
	struct session *session;
	struct analysis_status analysis;
	int failure_status;
};

struct route {
	const char *name;
	const char *type;
	bool is_post;
	int (*answer)(struct request *request);
};

/* NULL if there is none. */
const struct route *route_named(const char *name);

/* Returns an HTTP status. With any but 200, failure_message() is the answer. */
int route_run(const struct route *route, struct request *request);

int route_opening(struct request *request);
int route_glance(struct request *request);
int route_figure(struct request *request);
int route_report(struct request *request);
int route_overview(struct request *request);
int route_analyze(struct request *request);
int route_timeline(struct request *request);
int route_arrows(struct request *request);
int route_critical_path(struct request *request);
int route_activity(struct request *request);
int route_event(struct request *request);
int route_search(struct request *request);
int route_statistics(struct request *request);
int route_flame(struct request *request);
int route_sql(struct request *request);
int route_csv(struct request *request);
int route_samples(struct request *request);
int route_stack(struct request *request);
int route_matches(struct request *request);
int route_durations(struct request *request);
int route_ranks(struct request *request);
int route_waits(struct request *request);
int route_iterations(struct request *request);
int route_iteration(struct request *request);

/* Reading a request. */

/* These turn the latest failure into the client's fault, and return -1. */
int request_is_bad(struct request *request);
int request_not_found(struct request *request);

/* Leaves `*value` as it is if the parameter is absent. */
int request_integer(struct request *request, const char *name, int64_t least, int64_t most,
		    int64_t *value);

/* A list such as 0,8-15; "" if it is absent, which means all. */
int request_list(struct request *request, const char *name, const char **list);

/* "" if it is absent. */
const char *request_text(struct request *request, const char *name);

/* The parameters `from`, `to` and `width`: a span of time, and the pixels that it is drawn on. */
struct window {
	int64_t from;
	int64_t to;
	int64_t width;
	int shift; /* 2^shift ns are from one to two pixels */
};

int request_window(struct request *request, struct window *window);

/* The time at the left edge of a pixel. */
int64_t window_time_at(const struct window *window, int64_t pixel);
/* The pixel that is nearest to a time. */
int64_t window_pixel_at(const struct window *window, int64_t time);

/* The parameters `from`, `to` and `rank_ids`. Nothing is cut at an end of the run. */
int request_question(struct request *request, struct sums_question *question);

/* Fails unless the session has the analysis. */
int request_needs_analysis(struct request *request);

/* The names that contain the parameter `text`, in any case of ASCII letters. Free `names`. */
int request_names(struct request *request, byte_list *names);

/* Writing JSON. */

void reply_text(FILE *out, const char *text);
/* Writes the keys `name` and `short_name`. Only a kernel's short name differs: it has no types. */
void reply_name(FILE *out, const char *name, const char *role, int most_bytes);
/* Quicker than fprintf(), for rows of numbers. */
void reply_integers(FILE *out, const int64_t *values, size_t count);
/* An integer that JavaScript cannot hold exactly becomes a string. */
void reply_value(FILE *out, sqlite3_stmt *row, int column);
void reply_object(FILE *out, sqlite3_stmt *row);
/* Writes the rows as an array of objects, and finalizes the statement. */
int reply_rows(FILE *out, sqlite3_stmt *rows);

/* Writes "," unless it is called for the first time with this flag. */
static inline void reply_comma(FILE *out, bool *has_items)
{
	if (*has_items)
		putc_unlocked(',', out);
	*has_items = true;
}
