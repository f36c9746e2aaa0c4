/* How long the events of one name took: a histogram, and the events themselves, longest first. */
#include "viewer/routes/routes.h"

#include <math.h>

#include "display/index/sums.h"

enum {
	BINS = 40,
	/* Lengths that are further apart than this get bins that grow by a constant factor. */
	EVEN_BINS_RATIO = 20,
	LISTED_EVENTS = 50,
};

struct listed {
	int64_t event_id;
	int64_t rank_id;
	int64_t start;
	int64_t duration;
};

struct census {
	struct request *request;
	struct sums_question question;
	int64_t name_id;
	int64_t edges[BINS + 1]; /* a bin has its first edge, and not its second */
	int64_t counts[BINS];
	size_t bins;

	/* The list has events of at least `least_ns` that come after this one. */
	int64_t least_ns;
	struct listed after;
	struct listed list[LISTED_EVENTS + 1];
	size_t listed;
	bool has_more;
	int64_t rank_id; /* of the lane in hand */
};

static bool comes_before(const struct listed *one, const struct listed *other)
{
	return one->duration != other->duration ? one->duration > other->duration
						: one->event_id < other->event_id;
}

static void choose_edges(struct census *census, const struct name_total *total)
{
	double low = (double)total->min_ns;
	double high = (double)total->max_ns + 1;
	bool is_even = high < EVEN_BINS_RATIO * (low + 1);

	census->edges[0] = total->min_ns;
	for (int bin = 1; bin <= BINS; bin++) {
		double share = (double)bin / BINS;
		double edge = is_even ? low + share * (high - low)
				      : (low + 1) * pow(high / (low + 1), share);
		int64_t rounded =
			bin == BINS ? total->max_ns + 1 : least(llround(edge), total->max_ns);

		if (rounded > census->edges[census->bins])
			census->edges[++census->bins] = rounded;
	}
}

static void list_event(struct census *census, struct listed event)
{
	if (event.duration < census->least_ns || !comes_before(&census->after, &event))
		return;

	size_t place =
		COUNT_LEADING(index, census->listed, comes_before(&census->list[index], &event));

	memmove(&census->list[place + 1], &census->list[place],
		(census->listed - place) * sizeof(event));
	census->list[place] = event;
	if (census->listed < LISTED_EVENTS)
		census->listed++;
	else
		census->has_more = true;
}

static int count_event(void *context, const struct piece *event)
{
	struct census *census = context;

	if (event->name_id != census->name_id)
		return 0;

	struct name_total total = total_of_event(event, INT64_MIN, INT64_MAX);

	census->counts[COUNT_LEADING(index, census->bins - 1,
				     census->edges[index + 1] <= total.max_ns)] += total.calls;
	list_event(census,
		   (struct listed){event->event_id, census->rank_id, event->start, total.max_ns});
	return 0;
}

static int count_lane(void *context, const struct row_section *row)
{
	struct census *census = context;

	census->rank_id = row->rank_id;
	return row_read_if_named(census->request, row, census->question.names,
				 (struct piece_sink){count_event, census});
}

static void put_census(FILE *out, const struct census *census)
{
	fputs("{\"edges\":[", out);
	reply_integers(out, census->edges, census->bins ? census->bins + 1 : 0);
	fputs("],\"counts\":[", out);
	reply_integers(out, census->counts, census->bins);
	fputs("],\"events\":[", out);
	for (const struct listed *event = census->list; event < census->list + census->listed;
	     event++)
		fprintf(out,
			"%s{\"event_id\":%lld,\"rank_id\":%lld,\"start\":%lld,\"duration\":%lld}",
			event > census->list ? "," : "", (long long)event->event_id,
			(long long)event->rank_id, (long long)event->start,
			(long long)event->duration);
	fprintf(out, "],\"has_more\":%s}", census->has_more ? "true" : "false");
}

static int take_census(struct census *census)
{
	struct request *request = census->request;
	const struct sums_question *question = &census->question;
	struct name_totals totals = {0};
	int result = sums_by_name(request->layout, &request->session->lanes, question, &totals);

	if (result == 0 && totals.names.count) {
		choose_edges(census, totals.names.items);
		result =
			rows_visit(request, (struct row_choice){"", question->rank_ids},
				   (struct span){question->from, question->to}, count_lane, census);
	}
	name_totals_clear(&totals);
	put_census(request->out, census);
	return result;
}

int route_durations(struct request *request)
{
	struct census census = {.request = request, .after = {.duration = INT64_MAX}};
	byte_list names = {0};
	int64_t last_name_id;

	if (request_question(request, &census.question) < 0 ||
	    database_integer(request->session->db, &last_name_id, "SELECT count(*) FROM names") <
		    0 ||
	    request_integer(request, "name_id", 0, last_name_id, &census.name_id) < 0 ||
	    request_integer(request, "least_ns", 0, INT64_MAX, &census.least_ns) < 0 ||
	    request_integer(request, "most_ns", 0, INT64_MAX, &census.after.duration) < 0 ||
	    request_integer(request, "event_id", 0, INT64_MAX, &census.after.event_id) < 0)
		return -1;
	names.count = (size_t)census.name_id;
	*vector_push(&names) = true;
	census.question.names = &names;

	int result = take_census(&census);

	free(names.items);
	return result;
}
