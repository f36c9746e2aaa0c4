/* The events of a few ranks, with a row for each depth of each thread and stream. */
#include <math.h>

#include "base/rank_list.h"
#include "base/short_name.h"
#include "display/figures/figure.h"
#include "display/figures/svg.h"
#include "display/tracks/arrows.h"
#include "model/messages.h"

enum {
	MAX_RANKS = 48,
	MAX_DRAWN_ROWS = 400,
	MAX_CALLS_WITH_ARROWS = 300,
	LEFT = 176,
	RIGHT = 28,
	ROW_HEIGHT = 14,
	TRACK_GAP = 4,
	NAME_ROOM = 5 * SVG_LETTER_WIDTH,
	/* A figure is printed and enlarged. */
	PIECES_A_PIXEL = 2,
};

static const char *const family_words[FAMILY_COUNT] = {
	[FAMILY_COMMUNICATION] = "MPI",	   [FAMILY_DEVICE_CALL] = "CUDA call",
	[FAMILY_DEVICE_WORK] = "GPU work", [FAMILY_ANNOTATION] = "range",
	[FAMILY_SYSTEM] = "OS call",
};

struct drawn_call {
	int64_t event_id;
	struct span span;
	double y;
};

struct drawing {
	const struct figure *figure;
	FILE *out; /* holds the body, until the height is known */
	struct svg_box box;
	struct names names;
	double y; /* the top of the row in hand */
	bool has_family[FAMILY_COUNT];
	text_list other_sources; /* which share a colour */
	bool has_aggregates;
	bool has_gaps;
	bool has_joined_calls;
	VECTOR(struct drawn_call) calls; /* those of MPI that are drawn singly */
	size_t arrows;
	size_t rows;
};

static struct svg_box box_of(const struct drawing *drawing, const struct piece *piece)
{
	double left = svg_x_of(drawing->box, drawing->figure->time, piece->start);
	double right = svg_x_of(drawing->box, drawing->figure->time, piece->end);

	return (struct svg_box){left, drawing->y, fmax(right - left, 0.3), ROW_HEIGHT - 1};
}

static void put_name(struct drawing *drawing, const struct piece *piece, struct svg_box box,
		     enum role role)
{
	const char *text =
		names_fetch(&drawing->names, names_index(&drawing->names, piece->name_id)).text
			?: "";
	AUTO_FREE char *name = role_is_kernel(role) ? short_name(text, NULL) : copy_text(text);
	AUTO_FREE char *label = format_text("%s%s", name, piece->is_open ? " (never ended)" : "");

	svg_text(drawing->out, box.x + 2, box.y + box.height / 2, SVG_START,
		 role_family(role) == FAMILY_DEVICE_WORK ? "paper" : "ink", box.width - 4, label);
}

static void note_other_source(struct drawing *drawing, uint32_t name)
{
	const char *source = names_fetch(&drawing->names, name).source ?: "other";

	vector_for_each(known, &drawing->other_sources)
		if (strcmp(*known, source) == 0)
			return;
	text_list_add(&drawing->other_sources, copy_text(source));
}

static int put_piece(void *context, const struct piece *piece)
{
	struct drawing *drawing = context;
	uint32_t name = names_index(&drawing->names, piece->name_id);
	enum role role = drawing->names.roles[name];
	enum role_family family = role_family(role);
	struct svg_box box = box_of(drawing, piece);
	int64_t length = piece->end - piece->start;
	double density = length ? (double)piece->busy_ns / (double)length : 1;

	drawing->has_family[family] = true;
	if (family == FAMILY_OTHER)
		note_other_source(drawing, name);
	drawing->has_aggregates |= density < 1;
	/* A gap keeps neighbours of one colour apart. */
	if (box.width > 3)
		box.width -= 0.5;
	svg_rect(drawing->out, box, role_family_word(family), fmax(0.2, density), NULL);
	if (piece->events == 1 && box.width >= NAME_ROOM)
		put_name(drawing, piece, box, role);
	if (piece->events == 1 && family == FAMILY_COMMUNICATION)
		*vector_push(&drawing->calls) = (struct drawn_call){
			piece->event_id, {piece->start, piece->end}, box.y + box.height / 2};
	drawing->has_joined_calls |= piece->events > 1 && family == FAMILY_COMMUNICATION;
	return 0;
}

static int put_gap(void *context, const struct piece *piece)
{
	struct drawing *drawing = context;

	drawing->has_gaps = true;
	svg_rect(drawing->out, box_of(drawing, piece), "unrecorded", 0.6, NULL);
	return 0;
}

/* Returns 1 if the lane has anything within the figure's time. */
static int put_lane(struct drawing *drawing, int64_t lane, int (*put)(void *, const struct piece *))
{
	const struct figure *figure = drawing->figure;
	int shift = lane_shift_for(figure->time, (int64_t)drawing->box.width * PIECES_A_PIXEL);
	struct coarsener coarsener = {.shift = shift, .sink = {put, drawing}};
	struct lane_section section;

	if (lane_locate(figure->lanes, lane, figure->time.start, figure->time.end, &section) < 0)
		return -1;
	if (section.first >= section.last)
		return 0;
	return lane_read(figure->lanes, &section, shift, (struct piece_sink){coarsener_take, &coarsener})
		?: coarsener_flush(&coarsener) ?: 1;
}

/* Rows that are empty within the figure's time are left out. */
static int put_track(struct drawing *drawing, int64_t track_id, const char *label)
{
	const struct indexed_track *track = &drawing->figure->layout->tracks.items[track_id];
	double top = drawing->y;

	for (int row = 0; row < track->rows && drawing->rows < MAX_DRAWN_ROWS; row++) {
		int drawn = put_lane(drawing, lane_id(track_id, row), put_piece);

		if (drawn > 0 && track->gaps_track >= 0 &&
		    put_lane(drawing, lane_id(track->gaps_track, ROW_UNRECORDED), put_gap) < 0)
			return -1;
		if (drawn < 0)
			return -1;
		drawing->y += drawn * ROW_HEIGHT;
		drawing->rows += (size_t)drawn;
	}
	if (drawing->y == top)
		return 0;
	svg_text(drawing->out, SVG_MARGIN, top + ROW_HEIGHT / 2.0, SVG_START, "ink",
		 LEFT - SVG_MARGIN, label);
	svg_rule(drawing->out, SVG_MARGIN, top - TRACK_GAP / 2.0, SVG_WIDTH - RIGHT,
		 top - TRACK_GAP / 2.0, "line");
	drawing->y += TRACK_GAP;
	return 0;
}

static int put_tracks(struct drawing *drawing)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		drawing->figure->lanes->db,
		"SELECT track_id, rank_id, 'rank ' || CASE WHEN (SELECT max(step) FROM view_ranks) >"
		" (SELECT min(step) FROM view_ranks) THEN step || '.' ELSE '' END || rank || ': ' ||"
		" CASE WHEN name = 'main thread' THEN t.program ELSE name END"
		" FROM view_tracks t CROSS JOIN view_ranks USING (rank_id) WHERE kind != 'counter' ORDER BY 1");
	int result;

	while ((result = database_step(row)) > 0)
		if (rank_list_has(drawing->figure->rank_ids, sqlite3_column_int64(row, 1)) &&
		    put_track(drawing, sqlite3_column_int64(row, 0), database_text(row, 2)) < 0)
			return -1;
	return result;
}

static int by_event_id(const void *left, const void *right)
{
	return order_of(((const struct drawn_call *)left)->event_id,
			((const struct drawn_call *)right)->event_id);
}

static void put_arrow(struct drawing *drawing, const struct drawn_call *send,
		      const struct drawn_call *receive)
{
	struct span time = drawing->figure->time;
	double from = svg_x_of(drawing->box, time, send->span.start);
	double to = svg_x_of(drawing->box, time, receive->span.end);

	if (send->span.start < time.start || receive->span.end > time.end)
		return;
	drawing->arrows++;
	svg_rule(drawing->out, from, send->y, to, receive->y, "faint");
	html(drawing->out, "<circle cx=\"%f\" cy=\"%f\" r=\"1.5\"", to, receive->y);
	svg_fill(drawing->out, "ink");
	html(drawing->out, "/>\n");
}

/* Among many calls they would hide the rest. */
static int put_messages(struct drawing *drawing)
{
	AUTO_FINALIZE sqlite3_stmt *query = NULL;
	sqlite3 *db = drawing->figure->lanes->db;
	struct arrow_reader reader = {0};
	int result = 0;

	if (!drawing->calls.count || drawing->calls.count > MAX_CALLS_WITH_ARROWS)
		return 0;
	qsort(drawing->calls.items, drawing->calls.count, sizeof(*drawing->calls.items),
	      by_event_id);
	vector_for_each(call, &drawing->calls) {
		result = result ?: arrows_of(&reader, db, call->event_id);
		vector_for_each(arrow, &reader.found) {
			struct message message;

			if (result < 0 || arrow->end != ARROW_SEND ||
			    (result = message_read(db, &query, arrow->number, &message)) < 0)
				continue;

			const struct drawn_call *receive =
				bsearch(&(struct drawn_call){.event_id = message.recv_event},
					drawing->calls.items, drawing->calls.count,
					sizeof(*receive), by_event_id);

			if (receive)
				put_arrow(drawing, call, receive);
		}
	}
	arrow_reader_free(&reader);
	return result < 0 ? -1 : 0;
}

static char *other_words(const struct drawing *drawing)
{
	char *words = copy_text("");

	vector_for_each(source, &drawing->other_sources) {
		AUTO_FREE char *before = words;

		words = format_text("%s%s%s", before, *before ? ", " : "", *source);
	}
	return words;
}

static void put_whole(struct drawing *drawing, const char *body)
{
	const char *const notes[] = {
		drawing->arrows
			? "A line is a message, from the start of its send to a dot at the end of its receive."
			: NULL,
		drawing->arrows && drawing->has_joined_calls
			? "The messages of calls that are too short to tell apart are left out."
			: NULL,
		drawing->has_aggregates
			? "A pale block is events too short to tell apart, with time between them."
			: NULL,
		drawing->rows == MAX_DRAWN_ROWS ? "Further rows are left out: choose fewer ranks."
						: NULL,
		drawing->rows ? NULL : "There are no events in this part of the run.",
	};
	FILE *out = drawing->figure->out;
	double y = drawing->y + SVG_AXIS_HEIGHT + SVG_MARGIN;
	double height = y;
	double key_x = SVG_MARGIN;
	AUTO_FREE char *others = other_words(drawing);

	for (size_t index = 0; index < COUNT_OF(notes); index++)
		height += notes[index] ? SVG_LINE_HEIGHT : 0;
	drawing->box.height = drawing->y - drawing->box.y;
	svg_begin(out, SVG_WIDTH, height);
	for (int family = 0; family < FAMILY_COUNT; family++)
		if (drawing->has_family[family])
			svg_key(out, &key_x, SVG_LINE_HEIGHT, role_family_word(family),
				family_words[family] ?: others);
	if (drawing->has_gaps)
		svg_key(out, &key_x, SVG_LINE_HEIGHT, "unrecorded", "not recorded");
	fputs(body, out);
	svg_time_axis(out, drawing->box, drawing->figure->time);
	for (size_t index = 0; index < COUNT_OF(notes); index++) {
		if (notes[index])
			svg_note(out, y + 4, notes[index]);
		y += notes[index] ? SVG_LINE_HEIGHT : 0;
	}
	svg_end(out);
}

int figure_timeline(const struct figure *figure)
{
	rank_id_list chosen = heat_choose_ranks(figure->layout, figure->rank_ids);

	free(chosen.items);
	if (chosen.count > MAX_RANKS)
		return figure_heat(figure);

	AUTO_FREE char *body = NULL;
	size_t size = 0;
	struct drawing drawing = {figure,
				  must_have(open_memstream(&body, &size)),
				  {LEFT, 2 * SVG_LINE_HEIGHT, SVG_WIDTH - LEFT - RIGHT, 0},
				  .y = 2 * SVG_LINE_HEIGHT};
	int result = names_load(&drawing.names, figure->lanes->db) ?: put_tracks(&drawing) ?: put_messages(&drawing);

	fclose(drawing.out);
	if (result == 0)
		put_whole(&drawing, body);
	names_free(&drawing.names);
	free(drawing.calls.items);
	text_list_free(&drawing.other_sources);
	return result;
}
