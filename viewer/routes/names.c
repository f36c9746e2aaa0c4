/* The routes that go by events' names: the next event of some names, and their totals. */
#include "viewer/routes/routes.h"

#include "base/rank_list.h"

enum {
	MAX_LISTED_NAMES = 500,
};

static bool is_before(const struct piece *one, const struct piece *other)
{
	return one->start != other->start ? one->start < other->start
					  : one->event_id < other->event_id;
}

/* Each match narrows the span in which the other lanes are searched. */
static int find_nearest(struct request *request, const char *rank_ids,
			const struct lane_search *search, struct piece *best)
{
	const struct layout *layout = request->layout;
	struct lane_reader *reader = &request->session->lanes;

	vector_for_each(track, &layout->tracks) {
		if (track->kind == TRACK_COUNTER || !rank_list_has(rank_ids, track->rank_id))
			continue;
		for (int row = 0; row < track->rows; row++) {
			int64_t limit = search->is_backward ? INT64_MIN : INT64_MAX;
			int64_t bound = best->event_id ? best->start : limit;
			struct lane_section section;
			struct piece found;
			int result =
				lane_locate(reader, lane_id(track - layout->tracks.items, row),
					    search->is_backward ? bound : search->start,
					    search->is_backward ? search->start : bound, &section);

			if (result < 0 ||
			    (result = lane_find(reader, &section, search, &found)) < 0)
				return -1;
			if (result &&
			    (!best->event_id || is_before(&found, best) != search->is_backward))
				*best = found;
		}
	}
	return 0;
}

struct counting {
	struct request *request;
	const byte_list *names;
	const struct piece *match;
	int64_t calls; /* before the match */
};

static int count_total(void *context, const struct name_total *total)
{
	struct counting *counting = context;

	counting->calls += name_is_among(counting->names, total->name_id) ? total->calls : 0;
	return 0;
}

static int uncount_later(void *context, const struct piece *event)
{
	struct counting *counting = context;

	if (name_is_among(counting->names, event->name_id) && !is_before(event, counting->match))
		counting->calls -= 1 + event->folded;
	return 0;
}

/* The row ends with the events that start with the match, of which only some come before it. */
static int count_row(void *context, const struct row_section *row)
{
	struct counting *counting = context;
	struct lane_reader *reader = &counting->request->session->lanes;
	struct lane_section last;

	if (lane_tally(reader, &row->events, count_total, counting) < 0 ||
	    lane_locate(reader, row->events.lane, row->events.to, row->events.to, &last) < 0)
		return -1;
	return lane_read(reader, &last, 0, (struct piece_sink){uncount_later, counting});
}

static int put_number(struct request *request, const char *rank_ids, const byte_list *names,
		      const struct piece *match)
{
	struct counting counting = {request, names, match, 0};
	int result = rows_visit(request, (struct row_choice){"", rank_ids},
				(struct span){INT64_MIN, match->start}, count_row, &counting);

	fprintf(request->out, ",\"number\":%lld", (long long)counting.calls + 1);
	return result;
}

int route_search(struct request *request)
{
	byte_list names = {0};
	struct lane_search search = {.names = &names};
	struct piece best = {0};
	int64_t is_backward = 0;
	int64_t is_counted = 0;
	const char *rank_ids;

	if (request_integer(request, "backward", 0, 1, &is_backward) < 0 ||
	    request_integer(request, "count", 0, 1, &is_counted) < 0 ||
	    request_list(request, "rank_ids", &rank_ids) < 0)
		return -1;
	search.is_backward = is_backward;
	search.start = is_backward ? INT64_MAX : INT64_MIN;
	if (request_integer(request, "start", INT64_MIN, INT64_MAX, &search.start) < 0 ||
	    request_integer(request, "event_id", 0, INT64_MAX, &search.event_id) < 0)
		return -1;

	int result = request_names(request, &names);

	if (result == 0 && names.count)
		result = find_nearest(request, rank_ids, &search, &best);
	if (best.event_id)
		fprintf(request->out, "{\"event_id\":%lld", (long long)best.event_id);
	else
		fputs("{\"event_id\":null", request->out);
	if (result == 0 && best.event_id && is_counted)
		result = put_number(request, rank_ids, &names, &best);
	putc('}', request->out);
	free(names.items);
	return result;
}

static int put_totals(struct request *request, const struct name_totals *totals)
{
	AUTO_FINALIZE sqlite3_stmt *name = database_prepare(
		request->session->db, "SELECT name, source, role FROM names WHERE name_id = ?");
	size_t listed =
		totals->names.count < MAX_LISTED_NAMES ? totals->names.count : MAX_LISTED_NAMES;
	FILE *out = request->out;
	long long calls = 0;

	vector_for_each(total, &totals->names)
		calls += total->calls;
	fprintf(out, "{\"calls\":%lld,\"unlisted\":%zu,\"names\":[", calls,
		totals->names.count - listed);
	for (size_t index = 0; index < listed; index++) {
		const struct name_total *total = &totals->names.items[index];
		int result = database_look_up(name, total->name_id);

		if (result < 0)
			return -1;
		fprintf(out, "%s{\"name_id\":%lld,", index ? "," : "", (long long)total->name_id);
		reply_name(out, result ? database_text(name, 0) : OTHER_NAMES,
			   result ? database_text(name, 2) : "", INT32_MAX);
		fputs(",\"source\":", out);
		reply_text(out, result ? database_text(name, 1) : "");
		fprintf(out,
			",\"calls\":%lld,\"total_ns\":%lld,\"mean_ns\":%lld,\"min_ns\":%lld,\"max_ns\":%lld}",
			(long long)total->calls, (long long)total->total_ns,
			(long long)(total->uncut_ns / total->calls), (long long)total->min_ns,
			(long long)total->max_ns);
	}
	fputs("]}", out);
	return 0;
}

int route_statistics(struct request *request)
{
	struct sums_question question;
	struct name_totals totals = {0};
	byte_list names = {0};

	if (request_question(request, &question) < 0)
		return -1;
	question.names = *request_text(request, "text") ? &names : NULL;

	int result = question.names ? request_names(request, &names) : 0;

	if (result == 0)
		result =
			sums_by_name(request->layout, &request->session->lanes, &question, &totals);
	if (result == 0)
		result = put_totals(request, &totals);
	name_totals_clear(&totals);
	free(names.items);
	return result;
}
