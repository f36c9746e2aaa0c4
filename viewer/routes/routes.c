/* The table of routes, and what they all use to read a request and write its answer. */
#include "viewer/routes/routes.h"

#include <errno.h>

#include "base/failure.h"
#include "base/rank_list.h"
#include "base/short_name.h"
#include "base/words.h"
#include "model/printer.h"

#define JSON "application/json"
#define SVG "image/svg+xml"
#define MAX_EXACT_INTEGER (1LL << 53)
#define MAX_TIME_NS (1LL << 61)

enum {
	STATUS_OK = 200,
	STATUS_BAD_REQUEST = 400,
	STATUS_NOT_FOUND = 404,
	STATUS_FAILED = 500,
	STATUS_TOO_SLOW = 503,
	USUAL_WIDTH = 1000,
	MAX_WIDTH = 8192,
};

static const struct route routes[] = {
	{"opening", JSON, false, route_opening},
	{"glance", SVG, false, route_glance},
	{"figure", SVG, false, route_figure},
	{"report", JSON, false, route_report},
	{"overview", "text/html; charset=utf-8", false, route_overview},
	{"analyze", JSON, true, route_analyze},
	{"timeline", JSON, false, route_timeline},
	{"links", JSON, false, route_arrows},
	{"critical-path", JSON, false, route_critical_path},
	{"activity", "application/octet-stream", false, route_activity},
	{"event", JSON, false, route_event},
	{"search", JSON, false, route_search},
	{"statistics", JSON, false, route_statistics},
	{"flame", JSON, false, route_flame},
	{"sql", JSON, true, route_sql},
	{"csv", "text/csv; charset=utf-8", true, route_csv},
	{"samples", JSON, false, route_samples},
	{"stack", JSON, false, route_stack},
	{"matches", JSON, false, route_matches},
	{"durations", JSON, false, route_durations},
	{"ranks", JSON, false, route_ranks},
	{"waits", JSON, false, route_waits},
	{"iterations", JSON, false, route_iterations},
	{"iteration", JSON, false, route_iteration},
};

const struct route *route_named(const char *name)
{
	for (size_t index = 0; index < COUNT_OF(routes); index++)
		if (strcmp(routes[index].name, name) == 0)
			return &routes[index];
	return NULL;
}

int route_run(const struct route *route, struct request *request)
{
	request->layout = &request->viewer->layout;
	request->failure_status = STATUS_FAILED;
	/* These two answer before there is an index. */
	if (route->answer == route_opening || route->answer == route_glance)
		return route->answer(request) < 0 ? request->failure_status : STATUS_OK;
	request->session = viewer_take_session(request->viewer, &request->analysis);

	int status = route->answer(request) < 0 ? request->failure_status : STATUS_OK;

	if (status != STATUS_OK && deadline_in(0) > request->session->deadline_ns) {
		fail("stopped at the time limit of %s; ask for less, or start `trace view` with a "
		     "longer --time-limit",
		     words_duration(request->viewer->time_limit_ns).text);
		status = STATUS_TOO_SLOW;
	}
	viewer_return_session(request->viewer, request->session);
	return status;
}

int request_is_bad(struct request *request)
{
	request->failure_status = STATUS_BAD_REQUEST;
	return -1;
}

int request_not_found(struct request *request)
{
	request->failure_status = STATUS_NOT_FOUND;
	return -1;
}

const char *request_text(struct request *request, const char *name)
{
	const char *text = request->parameter(request->connection, name);

	return text ? text : "";
}

int request_integer(struct request *request, const char *name, int64_t least, int64_t most,
		    int64_t *value)
{
	const char *text = request_text(request, name);
	char *rest;

	if (!*text)
		return 0;
	errno = 0;
	*value = strtoll(text, &rest, 10);
	if (!errno && !*rest && *value >= least && *value <= most)
		return 0;
	fail("`%s` must be a whole number from %lld to %lld", name, (long long)least,
	     (long long)most);
	return request_is_bad(request);
}

int request_list(struct request *request, const char *name, const char **list)
{
	*list = request_text(request, name);
	if (!**list || rank_list_is_valid(*list))
		return 0;
	fail("`%s` must be a list such as 0,8-15", name);
	return request_is_bad(request);
}

int request_window(struct request *request, struct window *window)
{
	*window = (struct window){request->layout->start, request->layout->end, USUAL_WIDTH, 0};
	if (request_integer(request, "from", -MAX_TIME_NS, MAX_TIME_NS, &window->from) < 0 ||
	    request_integer(request, "to", -MAX_TIME_NS, MAX_TIME_NS, &window->to) < 0 ||
	    request_integer(request, "width", 1, MAX_WIDTH, &window->width) < 0)
		return -1;
	if (window->to < window->from) {
		fail("`to` is before `from`");
		return request_is_bad(request);
	}
	window->shift = lane_shift_for((struct span){window->from, window->to}, window->width);
	return 0;
}

int64_t window_time_at(const struct window *window, int64_t pixel)
{
	int64_t length = window->to - window->from;

	return window->from + length / window->width * pixel +
	       length % window->width * pixel / window->width;
}

int64_t window_pixel_at(const struct window *window, int64_t time)
{
	double share = (double)(least(most(time, window->from), window->to) - window->from) /
		       (double)most(1, window->to - window->from);

	return least((int64_t)(share * (double)window->width), window->width - 1);
}

int request_question(struct request *request, struct sums_question *question)
{
	struct window window;

	*question = (struct sums_question){.from = INT64_MIN, .to = INT64_MAX};
	if (request_window(request, &window) < 0)
		return -1;
	if (window.from > request->layout->start)
		question->from = window.from;
	if (window.to < request->layout->end)
		question->to = window.to;
	return request_list(request, "rank_ids", &question->rank_ids);
}

int request_needs_analysis(struct request *request)
{
	if (request->analysis.state == ANALYSIS_READY)
		return 0;
	if (request->analysis.state == ANALYSIS_FAILED)
		fail("this needs the analysis, which failed: %s", request->analysis.failure);
	else
		fail("this is not known until the analysis is ready; see the overview");
	return request_not_found(request);
}

int request_names(struct request *request, byte_list *names)
{
	AUTO_FINALIZE sqlite3_stmt *name = database_prepare(
		request->session->db,
		"SELECT name_id FROM names WHERE instr(lower(name), lower(%Q))"
		" AND name_id BETWEEN 0 AND (SELECT count(*) FROM names) ORDER BY 1",
		request_text(request, "text"));
	int result;

	while ((result = database_step(name)) > 0) {
		names->count = (size_t)sqlite3_column_int64(name, 0);
		*vector_push(names) = true;
	}
	return result;
}

void reply_text(FILE *out, const char *text)
{
	AUTO_FREE char *quoted = words_json(text);

	fputs(quoted, out);
}

static void reply_start_of(FILE *out, const char *text, int most_bytes)
{
	size_t length = strnlen(text, (size_t)most_bytes);

	/* Not within a character. */
	while (length && (text[length] & 0xc0) == 0x80)
		length--;

	AUTO_FREE char *start = format_text("%.*s", (int)length, text);

	reply_text(out, start);
}

void reply_name(FILE *out, const char *name, const char *role, int most_bytes)
{
	bool is_kernel = strcmp(role, role_word(ROLE_KERNEL)) == 0 ||
			 strcmp(role, role_word(ROLE_COMMUNICATION_KERNEL)) == 0;
	AUTO_FREE char *shortened = is_kernel ? short_name(name, "") : NULL;

	fputs("\"name\":", out);
	reply_start_of(out, name, most_bytes);
	fputs(",\"short_name\":", out);
	reply_start_of(out, shortened ?: name, most_bytes);
}

void reply_integers(FILE *out, const int64_t *values, size_t count)
{
	for (size_t index = 0; index < count; index++) {
		uint64_t rest =
			values[index] < 0 ? -(uint64_t)values[index] : (uint64_t)values[index];
		char digits[24];
		char *next = digits + sizeof(digits);

		do
			*--next = (char)('0' + rest % 10);
		while (rest /= 10);
		if (values[index] < 0)
			*--next = '-';
		if (index)
			*--next = ',';
		fwrite_unlocked(next, 1, (size_t)(digits + sizeof(digits) - next), out);
	}
}

void reply_value(FILE *out, sqlite3_stmt *row, int column)
{
	bool is_integer = sqlite3_column_type(row, column) == SQLITE_INTEGER;
	long long value = is_integer ? sqlite3_column_int64(row, column) : 0;

	if (value > MAX_EXACT_INTEGER || value < -MAX_EXACT_INTEGER)
		fprintf(out, "\"%lld\"", value);
	else
		printer_json_value(out, row, column);
}

void reply_object(FILE *out, sqlite3_stmt *row)
{
	for (int column = 0; column < sqlite3_column_count(row); column++) {
		putc(column ? ',' : '{', out);
		reply_text(out, sqlite3_column_name(row, column));
		putc(':', out);
		reply_value(out, row, column);
	}
	putc('}', out);
}

int reply_rows(FILE *out, sqlite3_stmt *rows)
{
	bool has_items = false;
	int result;

	putc('[', out);
	while ((result = database_step(rows)) > 0) {
		reply_comma(out, &has_items);
		reply_object(out, rows);
	}
	putc(']', out);
	sqlite3_finalize(rows);
	return result;
}
