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
	int64_t *const most_ns[] = {&split->mpi_ns, &split->cuda_ns, &split->gpu_ns};
	int64_t alive_ns =
		(rank->end < to ? rank->end : to) - (rank->start > from ? rank->start : from);

	*split = (struct time_split){.alive_ns = alive_ns > 0 ? alive_ns : 0};
	for (size_t id = rank->first_track; id < rank->first_track + rank->track_count; id++) {
		for (int row = ROW_IN_MPI; row <= ROW_GPU_BUSY; row++) {
			struct lane_section section;
			int64_t ns = 0;

			if (track_has_lane(&layout->tracks.items[id], row) &&
			    (lane_locate(reader, lane_id((int64_t)id, row), from, to, &section) <
				     0 ||
			     lane_tally(reader, &section, add_time, &ns) < 0))
				return -1;
			if (ns > *most_ns[row - ROW_IN_MPI])
				*most_ns[row - ROW_IN_MPI] = ns;
		}
	}
	return 0;
}

struct summing {
	const byte_list *names;
	struct name_totals *totals;
};

static int add_total(void *context, const struct name_total *total)
{
	const struct summing *summing = context;
	struct name_total more = *total;

	if (summing->names && !name_is_among(summing->names, total->name_id))
		return 0;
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

	if (a->total_ns != b->total_ns)
		return a->total_ns < b->total_ns ? 1 : -1;
	return a->name_id < b->name_id ? -1 : 1;
}

int sums_by_name(const struct layout *layout, struct lane_reader *reader,
		 const struct sums_question *question, struct name_totals *totals)
{
	struct summing summing = {question->names, totals};

	vector_for_each(track, &layout->tracks) {
		if (track->kind == TRACK_COUNTER ||
		    !rank_list_has(question->rank_ids, track->rank_id))
			continue;
		for (int row = 0; row < track->rows; row++) {
			struct lane_section section;

			if (lane_locate(reader, lane_id(track - layout->tracks.items, row),
					question->from, question->to, &section) < 0 ||
			    lane_tally(reader, &section, add_total, &summing) < 0)
				return -1;
		}
	}
	if (totals->names.count)
		qsort(totals->names.items, totals->names.count, sizeof(*totals->names.items),
		      by_falling_time);
	return 0;
}
