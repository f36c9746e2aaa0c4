/* The routes about single events: the arrows between them, and all that is known of one. */
#include "viewer/routes/routes.h"

#include "base/failure.h"
#include "base/rank_list.h"
#include "common/record.h"
#include "display/tracks/streams.h"

enum {
	/* Arrows at more events than this could not be told apart. */
	PIXELS_AN_EVENT = 4,
	MAX_LINKS = 1000,
	/* Most views find an event by its key. One that has to search is not waited for. */
	VIEW_TIME_LIMIT_NS = 300 * 1000 * 1000,
	MAX_VIEW_ROWS = 100,
	PLACE_END = 4, /* a column of prepare_place() */
};

struct linking {
	struct request *request;
	struct link_reader reader;
	sqlite3_stmt *message;
	sqlite3_stmt *work;
	sqlite3_stmt *place;
	struct map seen;
	VECTOR(struct link) links;
};

static sqlite3_stmt *prepare_place(sqlite3 *db)
{
	return database_prepare(
		db,
		"SELECT e.event_id, v.track_id, v.rank_id, e.start, e.start + e.duration AS end "
		"FROM _events e CROSS JOIN _names n ON n.name_id = e.name_id"
		" CROSS JOIN _threads t ON t.thread_id = e.thread_id" WORK_JOINS
		"CROSS JOIN view_tracks v ON v.track_id = CASE WHEN n.source = 'gpu' THEN"
		" (SELECT track_id FROM view_tracks WHERE process_id = +t.process_id"
		"  AND device = " WORK_DEVICE " AND stream = " WORK_STREAM " AND kind = 'stream')"
		" ELSE (SELECT track_id FROM view_tracks WHERE thread_id = +e.thread_id"
		"  AND kind = CASE n.kind WHEN 'start-end' THEN 'ranges' ELSE 'thread' END) END "
		"WHERE e.event_id = ?1");
}

static int linking_begin(struct linking *linking, struct request *request)
{
	*linking = (struct linking){.request = request,
				    .work = streams_prepare_lookup(request->session->db),
				    .place = prepare_place(request->session->db)};
	return linking->work && linking->place ? 0 : -1;
}

static void linking_free(struct linking *linking)
{
	link_reader_free(&linking->reader);
	sqlite3_finalize(linking->message);
	sqlite3_finalize(linking->work);
	sqlite3_finalize(linking->place);
	map_clear(&linking->seen);
	free(linking->links.items);
}

/* Stops once there are too many. */
static int gather_links(void *context, const struct piece *event)
{
	struct linking *linking = context;

	if (links_of(&linking->reader, linking->request->session->db, event->event_id) < 0)
		return -1;
	vector_for_each(link, &linking->reader.found) {
		int64_t key = link_id(*link);

		if (linking->links.count == MAX_LINKS)
			return 1;
		if (!(*map_at(&linking->seen, &key, sizeof(key)))++)
			*vector_push(&linking->links) = *link;
	}
	return 0;
}

static int put_place(struct linking *linking, const char *key, int64_t event_id)
{
	FILE *out = linking->request->out;
	int result = event_id == RECORD_NULL ? 0 : database_look_up(linking->place, event_id);

	fprintf(out, ",\"%s\":", key);
	if (result > 0)
		reply_object(out, linking->place);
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

static int put_link(struct linking *linking, struct link link)
{
	FILE *out = linking->request->out;
	struct message ends = {.recv_event = link.number};

	fprintf(out, "{\"kind\":\"%s\"", link_is_launch(link) ? "launch" : "message");
	if (link_is_launch(link)) {
		if (database_look_up(linking->work, link.number) < 0)
			return -1;
		ends.send_event = database_nullable(linking->work, 2);
	} else {
		if (links_read_message(linking->request->session->db, &linking->message,
				       link.number, &ends) < 0)
			return -1;
		put_number(out, "src_rank", ends.src_rank);
		put_number(out, "dst_rank", ends.dst_rank);
		put_number(out, "tag", ends.tag);
		put_number(out, "bytes", ends.bytes);
	}
	if (put_place(linking, "from", ends.send_event) < 0 ||
	    put_place(linking, "to", ends.recv_event) < 0)
		return -1;
	putc('}', out);
	return 0;
}

static int put_links(struct linking *linking)
{
	FILE *out = linking->request->out;
	bool has_items = false;

	fputs("\"links\":[", out);
	vector_for_each(link, &linking->links) {
		reply_comma(out, &has_items);
		if (put_link(linking, *link) < 0)
			return -1;
	}
	putc(']', out);
	return 0;
}

/* Returns 1 if the track is too crowded. */
static int gather_track(struct linking *linking, const struct window *window, int64_t track_id)
{
	struct lane_reader *reader = &linking->request->session->lanes;
	int rows = linking->request->layout->tracks.items[track_id].rows;
	int result = 0;

	for (int row = 0; result == 0 && row < rows; row++) {
		struct lane_span span;

		if (lane_locate(reader, lane_id(track_id, row), window->from, window->to, &span) <
		    0)
			return -1;
		result = span.last - span.first > window->width / PIXELS_AN_EVENT
				 ? 1
				 : lane_read(reader, &span, 0,
					     (struct piece_sink){gather_links, linking});
	}
	return result;
}

int route_links(struct request *request)
{
	const struct layout *layout = request->layout;
	struct linking linking;
	struct window window;
	const char *track_ids;

	if (request_window(request, &window) < 0 ||
	    request_list(request, "track_ids", &track_ids) < 0)
		return -1;

	int result = linking_begin(&linking, request);

	vector_for_each(track, &layout->tracks)
		if (result == 0 && track->kind != TRACK_COUNTER && track->kind != TRACK_RANGES &&
		    rank_list_has(track_ids, track - layout->tracks.items))
			result = gather_track(&linking, &window, track - layout->tracks.items);
	/* Some of the arrows would pass for all of them. */
	if (result > 0)
		linking.links.count = 0;
	fprintf(request->out, "{\"too_many\":%s,", result > 0 ? "true" : "false");
	if (result >= 0)
		result = put_links(&linking);
	putc('}', request->out);
	linking_free(&linking);
	return result;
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
		" AND name NOT IN ('waits', 'mpi_completions', 'mpi_open_requests')"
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

static int put_event(struct linking *linking, int64_t event_id)
{
	struct request *request = linking->request;
	int result = database_look_up(linking->place, event_id);

	if (result == 0) {
		fail("there is no event %lld", (long long)event_id);
		return request_not_found(request);
	}
	if (result < 0 || gather_links(linking, &(struct piece){.event_id = event_id}) < 0)
		return -1;
	putc('{', request->out);
	if (put_links(linking) < 0 || put_place(linking, "place", event_id) < 0)
		return -1;
	return put_views(request, event_id,
			 database_nullable(linking->place, PLACE_END) != RECORD_NULL);
}

int route_event(struct request *request)
{
	struct linking linking;
	int64_t event_id = 0;

	if (request_integer(request, "event_id", 1, INT64_MAX - 1, &event_id) < 0)
		return -1;

	int result = linking_begin(&linking, request) < 0 ? -1 : put_event(&linking, event_id);

	linking_free(&linking);
	return result;
}
