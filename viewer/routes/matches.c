/* The pixels at which events of some names lie, so that a search shows also within aggregates and
 * heat maps. */
#include "viewer/routes/routes.h"

struct marking {
	struct request *request;
	struct window window;
	byte_list names;
	bool by_rank;
	bool *pixels; /* of the row or rank in hand */
	struct row_section owner;
	bool has_items;
};

static int mark_event(void *context, const struct piece *event)
{
	struct marking *marking = context;

	if (name_is_among(&marking->names, event->name_id)) {
		int64_t first = window_pixel_at(&marking->window, event->start);
		int64_t last = window_pixel_at(&marking->window, event->end);

		memset(marking->pixels + first, true, (size_t)(last - first + 1));
	}
	return 0;
}

/* Writes the marks so far, and clears them. */
static void put_marks(struct marking *marking)
{
	const struct row_section *owner = &marking->owner;
	size_t width = (size_t)marking->window.width;
	FILE *out = marking->request->out;
	bool *pixels = marking->pixels;
	bool has_edges = false;

	if (!memchr(pixels, true, width))
		return;
	reply_comma(out, &marking->has_items);
	fprintf(out, "{\"rank_id\":%lld,", (long long)owner->rank_id);
	if (!marking->by_rank)
		fprintf(out, "\"track_id\":%lld,\"row\":%d,", (long long)owner->track_id,
			owner->row);
	fputs("\"edges\":[", out);
	for (size_t pixel = 0; pixel <= width; pixel++) {
		if (pixels[pixel] == (pixel && pixels[pixel - 1]))
			continue;
		reply_comma(out, &has_edges);
		reply_integers(out, &(int64_t){(int64_t)pixel}, 1);
	}
	fputs("]}", out);
	memset(pixels, false, width);
}

static int mark_row(void *context, const struct row_section *row)
{
	struct marking *marking = context;

	if (!marking->by_rank || row->rank_id != marking->owner.rank_id)
		put_marks(marking);
	marking->owner = *row;
	return row_read_if_named(marking->request, row, &marking->names,
				 (struct piece_sink){mark_event, marking});
}

int route_matches(struct request *request)
{
	struct marking marking = {.request = request};
	struct row_choice choice;

	if (request_window(request, &marking.window) < 0 ||
	    request_list(request, "track_ids", &choice.track_ids) < 0 ||
	    request_list(request, "rank_ids", &choice.rank_ids) < 0)
		return -1;

	AUTO_FREE bool *pixels = allocate((size_t)marking.window.width + 1, sizeof(*pixels));
	int result = request_names(request, &marking.names);

	marking.pixels = pixels;
	marking.by_rank = !*choice.track_ids;
	fputs("{\"matches\":[", request->out);
	if (result == 0)
		result = rows_visit(request, choice,
				    (struct span){marking.window.from, marking.window.to}, mark_row,
				    &marking);
	put_marks(&marking);
	fputs("]}", request->out);
	free(marking.names.items);
	return result;
}
