/* The routes that give what is drawn on tracks, at the resolution of the screen. */
#include "viewer/routes/routes.h"

#include "base/failure.h"
#include "base/rank_list.h"

enum {
	/* Neighbouring aggregates of one name become one if they are about as dense. */
	DENSITY_GRADES = 4,
	SHOWN_NAME_LENGTH = 300,
	MAX_ANSWER_BYTES = 64 * 1024 * 1024,
};

struct drawing {
	struct request *request;
	struct window window;
	struct name_totals names; /* only to list each once */
	struct piece held;
	int held_grade;
	bool has_pieces;
};

static void put_held(struct drawing *drawing)
{
	const struct piece *piece = &drawing->held;
	FILE *out = drawing->request->out;
	const int64_t values[] = {piece->start,	  piece->end - piece->start,
				  piece->name_id, piece->event_id,
				  piece->events,  piece->busy_ns,
				  piece->is_open};

	if (!piece->events)
		return;
	reply_comma(out, &drawing->has_pieces);
	putc_unlocked('[', out);
	reply_integers(out, values, piece->has_values ? 2 : COUNT_OF(values));
	if (piece->has_values)
		fprintf(out, ",%.12g,%.12g", piece->low, piece->high);
	putc_unlocked(']', out);
	if (piece->name_id)
		name_totals_add(&drawing->names, &(struct name_total){.name_id = piece->name_id});
	drawing->held.events = 0;
}

static int take_piece(void *context, const struct piece *piece)
{
	struct drawing *drawing = context;
	struct piece *held = &drawing->held;
	int grade = (int)((double)piece->busy_ns * DENSITY_GRADES /
			  (double)(piece->end - piece->start + 1));

	if (held->events > 1 && piece->events > 1 && !piece->has_values &&
	    piece->name_id == held->name_id && piece->is_open == held->is_open &&
	    grade == drawing->held_grade &&
	    !((piece->start - held->end) >> drawing->window.shift)) {
		held->end = piece->end;
		held->events += piece->events;
		held->busy_ns += piece->busy_ns;
		return 0;
	}
	put_held(drawing);
	*held = *piece;
	drawing->held_grade = grade;
	return 0;
}

static int put_lane(struct drawing *drawing, struct lane_reader *reader, int64_t lane)
{
	const struct window *window = &drawing->window;
	struct coarsener coarsener = {.shift = window->shift, .sink = {take_piece, drawing}};
	FILE *out = drawing->request->out;
	struct lane_section section;

	drawing->has_pieces = false;
	putc('[', out);
	if (lane_locate(reader, lane, window->from, window->to, &section) < 0 ||
	    lane_read(reader, &section, window->shift,
		      (struct piece_sink){coarsener_take, &coarsener}) < 0)
		return -1;
	coarsener_flush(&coarsener);
	put_held(drawing);
	putc(']', out);
	if (ftell(out) <= MAX_ANSWER_BYTES)
		return 0;
	fail("the answer would be over 64 MiB; ask for fewer tracks or pixels");
	return request_is_bad(drawing->request);
}

static int put_track(struct drawing *drawing, const struct indexed_track *track)
{
	struct request *request = drawing->request;
	struct lane_reader *reader = &request->session->lanes;
	int64_t track_id = track - request->layout->tracks.items;
	bool has_rows = false;

	fprintf(request->out, "{\"track_id\":%lld,\"rows\":[", (long long)track_id);
	for (int row = 0; row < track->rows; row++) {
		reply_comma(request->out, &has_rows);
		if (put_lane(drawing, reader, lane_id(track_id, row)) < 0)
			return -1;
	}
	fputs("],\"stalls\":", request->out);
	if (put_lane(drawing, reader, lane_id(track_id, ROW_STALLS)) < 0)
		return -1;
	fputs(",\"unrecorded\":", request->out);
	if (track->gaps_track < 0)
		fputs("[]", request->out);
	else if (put_lane(drawing, reader, lane_id(track->gaps_track, ROW_UNRECORDED)) < 0)
		return -1;
	putc('}', request->out);
	return 0;
}

static int put_samples(struct drawing *drawing, const struct indexed_track *track)
{
	struct request *request = drawing->request;
	int64_t track_id = track - request->layout->tracks.items;

	fprintf(request->out, "{\"track_id\":%lld,\"pieces\":", (long long)track_id);
	if (put_lane(drawing, &request->session->lanes, lane_id(track_id, ROW_SAMPLES)) < 0)
		return -1;
	putc('}', request->out);
	return 0;
}

static void put_name(FILE *out, sqlite3_stmt *row)
{
	putc('{', out);
	reply_name(out, database_text(row, 0), database_text(row, 1), SHOWN_NAME_LENGTH);
	for (int column = 1; column < sqlite3_column_count(row); column++) {
		fprintf(out, ",\"%s\":", sqlite3_column_name(row, column));
		reply_value(out, row, column);
	}
	putc('}', out);
}

/* `columns` is SQL from the name, its role and any more columns, up to the table's name. */
static int put_names(struct drawing *drawing, const char *columns)
{
	FILE *out = drawing->request->out;
	AUTO_FINALIZE sqlite3_stmt *name = database_prepare(drawing->request->session->db,
							    "SELECT %s WHERE name_id = ?", columns);
	bool has_items = false;

	fputs("],\"names\":{", out);
	vector_for_each(used, &drawing->names.names) {
		int result = database_look_up(name, used->name_id);

		if (result < 0)
			return -1;
		if (result) {
			reply_comma(out, &has_items);
			fprintf(out, "\"%lld\":", (long long)used->name_id);
			put_name(out, name);
		}
	}
	fputs("}}", out);
	return 0;
}

static int put_tracks(struct request *request,
		      int (*put)(struct drawing *drawing, const struct indexed_track *track),
		      const char *name_columns)
{
	struct drawing drawing = {.request = request};
	const char *track_ids;
	bool has_items = false;
	int result = 0;

	if (request_window(request, &drawing.window) < 0 ||
	    request_list(request, "track_ids", &track_ids) < 0)
		return -1;
	fprintf(request->out, "{\"resolution_ns\":%lld,\"tracks\":[", 1LL << drawing.window.shift);
	vector_for_each(track, &request->layout->tracks) {
		if (result < 0 || !rank_list_has(track_ids, track - request->layout->tracks.items))
			continue;
		reply_comma(request->out, &has_items);
		result = put(&drawing, track);
	}
	if (result == 0)
		result = put_names(&drawing, name_columns);
	name_totals_clear(&drawing.names);
	return result;
}

int route_timeline(struct request *request)
{
	return put_tracks(request, put_track, "name, role, source, kind, family FROM names");
}

int route_samples(struct request *request)
{
	return put_tracks(request, put_samples, "name, '' AS role FROM view_functions");
}

int route_critical_path(struct request *request)
{
	struct drawing drawing = {.request = request};
	const char *rank_ids;
	bool has_items = false;

	if (request_window(request, &drawing.window) < 0 ||
	    request_list(request, "rank_ids", &rank_ids) < 0)
		return -1;
	if (request_needs_analysis(request) < 0)
		return -1;
	fputs("{\"tracks\":[", request->out);
	vector_for_each(track, &request->layout->tracks) {
		long long track_id = track - request->layout->tracks.items;

		if (track->kind == TRACK_COUNTER || !rank_list_has(rank_ids, track->rank_id))
			continue;
		reply_comma(request->out, &has_items);
		fprintf(request->out, "{\"track_id\":%lld,\"pieces\":", track_id);
		if (put_lane(&drawing, &request->session->analysis_lanes,
			     lane_id(track_id, ROW_CRITICAL_PATH)) < 0)
			return -1;
		putc('}', request->out);
	}
	fputs("]}", request->out);
	return 0;
}
