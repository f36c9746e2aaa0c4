#include "display/index/sums.h"

#include "base/rank_list.h"

static int add_time(void *context, const struct name_total *total)
{
	*(int64_t *)context += total->total_ns;
	return 0;
}

int sums_split(const struct layout *layout, struct lane_reader *reader, size_t rank_id,
	       int64_t from, int64_t to, struct time_split *split)
{
	const struct indexed_rank *rank = &layout->ranks.items[rank_id];
	struct span within = span_common(ALL_TIME, (struct span){from, to});
	int64_t *ns = split->lane_ns;

	*split = (struct time_split){.alive_ns = span_overlap(rank->life, within),
				     .recorded_ns = span_set_ns(&rank->recorded, within)};
	for (int lane = 0; lane < RANK_LANES; lane++) {
		struct lane_section section;

		if (rank_has_lane(rank, lane) &&
		    (lane_locate(reader, rank_lane_id(rank_id, lane), from, to, &section) < 0 ||
		     lane_tally(reader, &section, add_time, &ns[lane]) < 0))
			return -1;
	}
	return 0;
}

struct summing {
	const byte_list *names;
	struct name_totals *totals;
	const struct map *standby; /* NULL unless the track in hand has any to set apart */
	int64_t track_id;
};

static int add_total(void *context, const struct name_total *total)
{
	const struct summing *summing = context;
	struct name_total more = *total;

	if (summing->names && !name_is_among(summing->names, total->name_id))
		return 0;
	if (summing->standby &&
	    map_find(summing->standby, (int64_t[]){summing->track_id, total->name_id},
		     2 * sizeof(int64_t)))
		more.name_id = -more.name_id;
	if (summing->totals->names.count >= MAX_SUMMED_NAMES &&
	    !name_totals_have(summing->totals, more.name_id))
		more.name_id = 0;
	name_totals_add(summing->totals, &more);
	return 0;
}

static int by_falling_time(const void *left, const void *right)
{
	const struct name_total *a = left;
	const struct name_total *b = right;

	if ((a->name_id < 0) != (b->name_id < 0))
		return a->name_id < 0 ? 1 : -1;
	if (a->total_ns != b->total_ns)
		return a->total_ns < b->total_ns ? 1 : -1;
	return a->name_id < b->name_id ? -1 : 1;
}

int sums_by_name(const struct layout *layout, struct lane_reader *reader,
		 const struct sums_question *question, struct name_totals *totals)
{
	struct summing summing = {.names = question->names, .totals = totals};

	vector_for_each(track, &layout->tracks) {
		if (track->kind == TRACK_COUNTER ||
		    !rank_list_has(question->rank_ids, track->rank_id))
			continue;
		summing.track_id = track - layout->tracks.items;
		summing.standby = question->sets_standby_apart && track->has_standby
					  ? &layout->standby
					  : NULL;
		for (int row = 0; row < track->rows; row++) {
			struct lane_section section;

			if (lane_locate(reader, lane_id(summing.track_id, row), question->from,
					question->to, &section) < 0 ||
			    lane_tally(reader, &section, add_total, &summing) < 0)
				return -1;
		}
	}
	if (totals->names.count)
		qsort(totals->names.items, totals->names.count, sizeof(*totals->names.items),
		      by_falling_time);
	return 0;
}
