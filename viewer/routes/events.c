/* The routes about single events: the arrows between them, and all that is known of one. */
#include "viewer/routes/routes.h"

#include "base/failure.h"
#include "base/rank_list.h"
#include "common/record.h"
#include "model/device_work.h"
#include "model/messages.h"

enum {
	/* Arrows at more events than this could not be told apart. */
	PIXELS_AN_EVENT = 4,
	MAX_ARROWS = 1000,
	/* Most views find an event by its key. One that has to search is not waited for. */
	VIEW_TIME_LIMIT_NS = 300 * 1000 * 1000,
	MAX_VIEW_ROWS = 100,
	MAX_RELATED = 100,
	PLACE_END = 4, /* a column of prepare_place() */
};

struct gathering {
	struct request *request;
	struct arrow_reader reader;
	sqlite3_stmt *message;
	sqlite3_stmt *work;
	sqlite3_stmt *place;
	struct map seen;
	VECTOR(struct arrow) arrows;
};

static sqlite3_stmt *prepare_place(sqlite3 *db)
{
	return database_prepare(
		db,
		"SELECT e.event_id, v.track_id, v.rank_id, e.start, e.start + e.duration AS end "
		"FROM %s e CROSS JOIN names n ON n.name_id = e.name_id"
		" CROSS JOIN threads t ON t.thread_id = e.thread_id"
		" CROSS JOIN view_tracks v ON v.track_id = CASE n.family WHEN %Q THEN"
		" (SELECT track_id FROM view_tracks WHERE process_id = +t.process_id"
		"  AND device = e.device AND stream = e.stream AND kind = 'stream')"
		" ELSE (SELECT track_id FROM view_tracks WHERE thread_id = +e.thread_id"
		"  AND kind = CASE n.role WHEN %Q THEN 'ranges' ELSE 'thread' END) END "
		"WHERE e.event_id = ?1",
		device_work_events, role_family_word(FAMILY_DEVICE_WORK),
		role_word(ROLE_OPEN_RANGE));
}

static int gathering_begin(struct gathering *gathering, struct request *request)
{
	*gathering = (struct gathering){.request = request,
					.place = prepare_place(request->session->db)};
	return gathering->place ? 0 : -1;
}

static void gathering_free(struct gathering *gathering)
{
	arrow_reader_free(&gathering->reader);
	sqlite3_finalize(gathering->message);
	sqlite3_finalize(gathering->work);
	sqlite3_finalize(gathering->place);
	map_clear(&gathering->seen);
	free(gathering->arrows.items);
}

/* Stops once there are too many. */
static int gather_arrows(void *context, const struct piece *event)
{
	struct gathering *gathering = context;

	if (arrows_of(&gathering->reader, gathering->request->session->db, event->event_id) < 0)
		return -1;
	vector_for_each(arrow, &gathering->reader.found) {
		int64_t key = arrow_id(*arrow);

		if (gathering->arrows.count == MAX_ARROWS)
			return 1;
		if (!(*map_at(&gathering->seen, &key, sizeof(key)))++)
			*vector_push(&gathering->arrows) = *arrow;
	}
	return 0;
}

static int put_place(struct gathering *gathering, const char *key, int64_t event_id)
{
	FILE *out = gathering->request->out;
	int result = event_id == RECORD_NULL ? 0 : database_look_up(gathering->place, event_id);

	fprintf(out, ",\"%s\":", key);
	if (result > 0)
		reply_object(out, gathering->place);
	else
		fputs("null", out);
	return result;
}

static void put_number(FILE *out, const char *key, int64_t value)
{
	if (value == RECORD_NULL)
		fprintf(out, ",\"%s\":null", key);
	else
		fprintf(out, ",\"%s\":%lld", key, (long long)value);
}

static int put_arrow(struct gathering *gathering, struct arrow arrow)
{
	FILE *out = gathering->request->out;
	sqlite3 *db = gathering->request->session->db;
	struct message ends = {.recv_event = arrow.number};

	fprintf(out, "{\"kind\":\"%s\"", arrow_is_launch(arrow) ? "launch" : "message");
	if (arrow_is_launch(arrow)) {
		struct device_work work;

		if (device_work_read(db, &gathering->work, arrow.number, &work) < 0)
			return -1;
		ends.send_event = work.launch_event;
	} else {
		if (message_read(db, &gathering->message, arrow.number, &ends) < 0)
			return -1;
		put_number(out, "src_rank", ends.src_rank);
		put_number(out, "dst_rank", ends.dst_rank);
		put_number(out, "tag", ends.tag);
		put_number(out, "bytes", ends.bytes);
	}
	if (put_place(gathering, "from", ends.send_event) < 0 ||
	    put_place(gathering, "to", ends.recv_event) < 0)
		return -1;
	putc('}', out);
	return 0;
}

static int put_arrows(struct gathering *gathering)
{
	FILE *out = gathering->request->out;
	bool has_items = false;

	fputs("\"links\":[", out);
	vector_for_each(arrow, &gathering->arrows) {
		reply_comma(out, &has_items);
		if (put_arrow(gathering, *arrow) < 0)
			return -1;
	}
	putc(']', out);
	return 0;
}

/* Returns 1 if the track has too many events. */
static int gather_track(struct gathering *gathering, const struct window *window, int64_t track_id)
{
	struct lane_reader *reader = &gathering->request->session->lanes;
	int rows = gathering->request->layout->tracks.items[track_id].rows;
	int result = 0;

	for (int row = 0; result == 0 && row < rows; row++) {
		struct lane_section section;

		if (lane_locate(reader, lane_id(track_id, row), window->from, window->to,
				&section) < 0)
			return -1;
		result = section.last - section.first > window->width / PIXELS_AN_EVENT
				 ? 1
				 : lane_read(reader, &section, 0,
					     (struct piece_sink){gather_arrows, gathering});
	}
	return result;
}

int route_arrows(struct request *request)
{
	const struct layout *layout = request->layout;
	struct gathering gathering;
	struct window window;
	const char *track_ids;

	if (request_window(request, &window) < 0 ||
	    request_list(request, "track_ids", &track_ids) < 0)
		return -1;

	int result = gathering_begin(&gathering, request);

	vector_for_each(track, &layout->tracks)
		if (result == 0 && track->kind != TRACK_COUNTER && track->kind != TRACK_RANGES &&
		    rank_list_has(track_ids, track - layout->tracks.items))
			result = gather_track(&gathering, &window, track - layout->tracks.items);
	/* Some of the arrows would pass for all of them. */
	if (result > 0)
		gathering.arrows.count = 0;
	fprintf(request->out, "{\"too_many\":%s,", result > 0 ? "true" : "false");
	if (result >= 0)
		result = put_arrows(&gathering);
	putc('}', request->out);
	gathering_free(&gathering);
	return result;
}

/* Ties to other events, besides arrows. Each query takes an event's id, and gives the other's id,
 * which may be NULL, then a rank_id, then a time. */
static const struct relation {
	const char *word;
	enum {
		OF_ANY,
		OF_ANALYSED,
		OF_UNFINISHED,
		OF_CONSTRUCT,
		EVENT_SORTS,
	} events;
	const char *sql;
} relations[] = {
	{"waited-for", OF_ANALYSED,
	 "SELECT late_event, NULL, end - start FROM view_waits WHERE event_id = ?1 ORDER BY 3 DESC"},
	{"needs", OF_UNFINISHED,
	 "WITH calls AS (SELECT * FROM blocked_calls LIMIT -1) "
	 "SELECT min(peer.event_id), rank_id, NULL FROM calls own"
	 " JOIN view_ranks r ON r.step = own.peer_step AND r.rank = own.peer_rank"
	 " LEFT JOIN calls peer ON peer.step = r.step AND peer.rank = r.rank"
	 " WHERE own.event_id = ?1 GROUP BY rank_id"},
	{"operation", OF_ANY,
	 "SELECT operation_event, NULL, NULL FROM gpu_work"
	 " WHERE event_id = ?1 AND operation_event != launch_event"},
	{"range", OF_ANY,
	 "SELECT range_event, NULL, NULL FROM gpu_work WHERE event_id = ?1 AND range_event"},
	{"work", OF_CONSTRUCT,
	 "SELECT event_id, NULL, NULL FROM gpu_work WHERE operation_event = ?1"
	 " AND launch_event != ?1"},
};

/* Writes the key `short_name` too. */
static int put_event_name(struct request *request, int64_t event_id)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		request->session->db,
		"SELECT name, role FROM raw_events JOIN names USING (name_id) WHERE event_id = ?");

	if (database_look_up(row, event_id) < 0)
		return -1;
	putc(',', request->out);
	reply_name(request->out, database_text(row, 0), database_text(row, 1), INT32_MAX);
	return 0;
}

static int put_relation(struct gathering *gathering, const struct relation *relation,
			int64_t event_id, bool *has_items)
{
	struct request *request = gathering->request;
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(request->session->db, "%s LIMIT %d", relation->sql, MAX_RELATED);
	int result = database_look_up(row, event_id);

	for (; result > 0; result = database_step(row)) {
		int64_t other = database_nullable(row, 0);

		reply_comma(request->out, has_items);
		fprintf(request->out, "{\"relation\":\"%s\"", relation->word);
		put_number(request->out, "rank_id", database_nullable(row, 1));
		put_number(request->out, "wait_ns", database_nullable(row, 2));
		if (put_place(gathering, "place", other) < 0 || put_event_name(request, other) < 0)
			return -1;
		putc('}', request->out);
	}
	return result;
}

static int put_related(struct gathering *gathering, int64_t event_id, bool has_ended)
{
	struct request *request = gathering->request;
	bool has_items = false;
	int64_t is_construct;

	if (database_integer(request->session->db, &is_construct,
			     "SELECT role = %Q FROM raw_events JOIN names USING (name_id)"
			     " WHERE event_id = %lld",
			     role_word(ROLE_CONSTRUCT), (long long)event_id) < 0)
		return -1;

	const bool applies[EVENT_SORTS] = {[OF_ANY] = true,
					   [OF_ANALYSED] =
						   request->analysis.state == ANALYSIS_READY,
					   [OF_UNFINISHED] = !has_ended,
					   [OF_CONSTRUCT] = is_construct};

	fputs(",\"related\":[", request->out);
	for (size_t index = 0; index < COUNT_OF(relations); index++)
		if (applies[relations[index].events] &&
		    put_relation(gathering, &relations[index], event_id, &has_items) < 0)
			return -1;
	putc(']', request->out);
	return 0;
}

/* Writes "VIEW":[rows] if the view has rows for the event, and "VIEW":null if it took too long. */
static int put_view(struct request *request, const char *view, int64_t event_id, bool *has_items)
{
	struct session *session = request->session;
	sqlite3_stmt *rows = database_prepare(
		session->db, "SELECT * FROM report.\"%w\" WHERE event_id = %lld LIMIT %d", view,
		(long long)event_id, MAX_VIEW_ROWS);
	int64_t deadline_ns = session->deadline_ns;
	AUTO_FREE char *text = NULL;
	size_t size;

	/* It has no such column. */
	if (!rows)
		return 0;

	FILE *buffer = must_have(open_memstream(&text, &size));

	session->deadline_ns = deadline_in(VIEW_TIME_LIMIT_NS);

	int result = reply_rows(buffer, rows);
	bool is_late = result < 0 && deadline_in(0) > session->deadline_ns;

	session->deadline_ns = deadline_ns;
	fclose(buffer);
	if (result < 0 && !is_late)
		return -1;
	if (is_late || strcmp(text, "[]") != 0) {
		reply_comma(request->out, has_items);
		reply_text(request->out, view);
		fprintf(request->out, ":%s", is_late ? "null" : text);
	}
	return 0;
}

/* Any public view with a column `event_id` counts, so a new source needs no code here. nsys's views
 * have capitals. Those named here are worked out for the whole run, which is worth the wait only to
 * learn what a call that never ended was waiting for. */
static int put_views(struct request *request, int64_t event_id, bool has_ended)
{
	AUTO_FINALIZE sqlite3_stmt *view = database_prepare(
		request->session->db,
		"SELECT name FROM report.sqlite_master WHERE type = 'view'"
		" AND name GLOB '[a-z]*' AND name = lower(name)"
		" AND name NOT IN ('raw_events', 'waits', 'mpi_completions', 'mpi_open_requests')"
		" AND NOT (%d AND name IN ('mpi_pending', 'blocked_calls'))",
		has_ended);
	bool has_items = false;
	int result;

	fputs(",\"views\":{", request->out);
	while ((result = database_step(view)) > 0)
		if (put_view(request, database_text(view, 0), event_id, &has_items) < 0)
			return -1;
	fputs("}}", request->out);
	return result;
}

/* The time that the event adds to the totals of its name. */
static int put_counted_time(struct request *request, int64_t event_id)
{
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(request->session->db,
				 "SELECT coalesce(duration, end - start), count FROM raw_events"
				 " LEFT JOIN view_unfinished USING (event_id) WHERE event_id = ?");

	if (database_look_up(row, event_id) < 0)
		return -1;

	int64_t ns = sqlite3_column_int64(row, 0);

	put_number(request->out, "counted_ns",
		   polls_are_sparse(ns, sqlite3_column_int64(row, 1)) ? 0 : ns);
	return 0;
}

static int put_event(struct gathering *gathering, int64_t event_id)
{
	struct request *request = gathering->request;
	int result = database_look_up(gathering->place, event_id);

	if (result == 0) {
		fail("there is no event %lld", (long long)event_id);
		return request_not_found(request);
	}

	bool has_ended =
		result > 0 && database_nullable(gathering->place, PLACE_END) != RECORD_NULL;

	if (result < 0 || gather_arrows(gathering, &(struct piece){.event_id = event_id}) < 0)
		return -1;
	putc('{', request->out);
	if (put_arrows(gathering) < 0 || put_place(gathering, "place", event_id) < 0 ||
	    put_counted_time(request, event_id) < 0 || put_event_name(request, event_id) < 0 ||
	    put_related(gathering, event_id, has_ended) < 0)
		return -1;
	return put_views(request, event_id, has_ended);
}

int route_event(struct request *request)
{
	struct gathering gathering;
	int64_t event_id = 0;

	if (request_integer(request, "event_id", 1, INT64_MAX - 1, &event_id) < 0)
		return -1;

	int result =
		gathering_begin(&gathering, request) < 0 ? -1 : put_event(&gathering, event_id);

	gathering_free(&gathering);
	return result;
}
