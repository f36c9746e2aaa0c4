#include "display/index/heat.h"

#include <math.h>

#include "base/rank_list.h"

struct heat heat_new(struct span time, size_t ranks, size_t most_rows, size_t columns)
{
	struct heat heat = {time, ranks, ranks < most_rows ? ranks : most_rows, columns, NULL};

	heat.cells = allocate(heat.rows * columns, sizeof(*heat.cells));
	return heat;
}

void heat_spread(const struct heat *heat, float *sums, struct span span, int64_t busy_ns)
{
	double cell_ns = heat_cell_ns(heat);
	double left = fmax(0, (double)(span.start - heat->time.start) / cell_ns);
	double right = fmin((double)heat->columns, (double)(span.end - heat->time.start) / cell_ns);

	if (!busy_ns || left >= right)
		return;

	double density = (double)busy_ns / (double)span_ns(span);

	for (int cell = (int)left; cell < right; cell++)
		sums[cell] += (float)(density * ((right < cell + 1 ? right : cell + 1) -
						 (left > cell ? left : cell)));
}

/* An aggregate's time may have been spread to where nothing was recorded. */
void heat_set_row(struct heat *heat, size_t row, float *sums)
{
	size_t ranks = heat_first_of_row(heat, row + 1) - heat_first_of_row(heat, row);

	for (size_t column = 0; column < heat->columns; column++) {
		uint8_t *cell = heat->cells[row * heat->columns + column];

		for (size_t share = 0; share < HEAT_SHARES; share++) {
			float *sum = &sums[share * heat->columns + column];

			cell[share] = (uint8_t)least(share ? cell[HEAT_RECORDED] : HEAT_FULL,
						     lrintf(*sum * HEAT_FULL / (float)ranks));
			*sum = 0;
		}
	}
}

rank_id_list heat_choose_ranks(const struct layout *layout, const char *rank_ids)
{
	rank_id_list chosen = {0};

	for (size_t rank_id = 0; rank_id < layout->ranks.count; rank_id++)
		if (rank_list_has(rank_ids, (long)rank_id))
			*vector_push(&chosen) = rank_id;
	return chosen;
}

struct spreading {
	const struct heat *heat;
	float *sums; /* of the share in hand */
};

static int spread_piece(void *context, const struct piece *piece)
{
	const struct spreading *spreading = context;

	heat_spread(spreading->heat, spreading->sums, (struct span){piece->start, piece->end},
		    piece->busy_ns);
	return 0;
}

static int add_rank(const struct heat *heat, const struct layout *layout,
		    struct lane_reader *reader, size_t rank_id, float *sums)
{
	static const enum rank_lane lanes[HEAT_SHARES] = {
		[HEAT_MPI] = RANK_IN_MPI, [HEAT_GPU] = RANK_GPU_BUSY, [HEAT_CUDA] = RANK_IN_CUDA};
	const struct indexed_rank *rank = &layout->ranks.items[rank_id];
	/* Aggregates of at most a cell keep their time near where it was spent. */
	int shift = (int)most(0, lane_shift_for(heat->time, (int64_t)heat->columns) - 1);

	span_set_for_each(span, &rank->recorded, heat->time)
		heat_spread(heat, sums, *span, span_ns(*span));
	for (size_t share = HEAT_MPI; share < HEAT_SHARES; share++) {
		struct spreading spreading = {heat, sums + share * heat->columns};
		struct lane_section section;

		if (rank_has_lane(rank, lanes[share]) &&
		    (lane_locate(reader, rank_lane_id(rank_id, lanes[share]), heat->time.start,
				 heat->time.end, &section) < 0 ||
		     lane_read(reader, &section, shift,
			       (struct piece_sink){spread_piece, &spreading}) < 0))
			return -1;
	}
	return 0;
}

int heat_read(struct heat *heat, const struct layout *layout, struct lane_reader *reader,
	      const size_t *rank_ids)
{
	AUTO_FREE float *sums = allocate(HEAT_SHARES * heat->columns, sizeof(*sums));

	for (size_t row = 0; row < heat->rows; row++) {
		for (size_t place = heat_first_of_row(heat, row);
		     place < heat_first_of_row(heat, row + 1); place++)
			if (add_rank(heat, layout, reader, rank_ids[place], sums) < 0)
				return -1;
		heat_set_row(heat, row, sums);
	}
	return 0;
}
