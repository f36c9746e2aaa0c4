/* The heat map: how much of each cell of time some ranks lived, were in MPI or in CUDA calls, and
 * kept a GPU busy. */
#include "viewer/routes/routes.h"

#include <math.h>

#include "base/rank_list.h"

enum {
	MAX_HEAT_ROWS = 2048,
	FULL = 255,
};

enum share {
	SHARE_ALIVE,
	SHARE_MPI,
	SHARE_GPU,
	SHARE_CUDA,
	SHARES,
};

struct heat {
	struct request *request;
	struct window window;
	double cell_ns;
	float *lane;	    /* these have a share of each cell */
	float *rank;	    /* the most of any of the rank's lanes */
	float *row[SHARES]; /* the sum over the row's ranks */
};

/* An aggregate's time is taken to be spread evenly. */
static int spread(void *context, const struct piece *piece)
{
	const struct heat *heat = context;
	double left = fmax(0, (double)(piece->start - heat->window.from) / heat->cell_ns);
	double right = fmin((double)heat->window.width,
			    (double)(piece->end - heat->window.from) / heat->cell_ns);

	if (!piece->busy_ns || left >= right)
		return 0;

	double density = (double)piece->busy_ns / (double)(piece->end - piece->start);

	for (int cell = (int)left; cell < right; cell++)
		heat->lane[cell] += (float)(density * ((right < cell + 1 ? right : cell + 1) -
						       (left > cell ? left : cell)));
	return 0;
}

static void fold_lane(struct heat *heat)
{
	for (int cell = 0; cell < heat->window.width; cell++) {
		if (heat->lane[cell] > heat->rank[cell])
			heat->rank[cell] = heat->lane[cell];
		heat->lane[cell] = 0;
	}
}

static void fold_rank(struct heat *heat, enum share share)
{
	for (int cell = 0; cell < heat->window.width; cell++) {
		heat->row[share][cell] += heat->rank[cell];
		heat->rank[cell] = 0;
	}
}

static int add_share(struct heat *heat, const struct indexed_rank *rank, enum share share,
		     enum lane_row row)
{
	struct lane_reader *reader = &heat->request->session->lanes;
	const struct window *window = &heat->window;
	/* Aggregates of at most a cell keep their time near where it was spent. */
	int shift = window->shift ? window->shift - 1 : 0;
	bool has_lanes = false;

	for (size_t id = rank->first_track; id < rank->first_track + rank->track_count; id++) {
		struct lane_section section;

		if (!track_has_lane(&heat->request->layout->tracks.items[id], row))
			continue;
		if (lane_locate(reader, lane_id((int64_t)id, row), window->from, window->to,
				&section) < 0 ||
		    lane_read(reader, &section, shift, (struct piece_sink){spread, heat}) < 0)
			return -1;
		fold_lane(heat);
		has_lanes = true;
	}
	if (has_lanes)
		fold_rank(heat, share);
	return 0;
}

static int add_rank(struct heat *heat, const struct indexed_rank *rank)
{
	spread(heat, &(struct piece){.start = rank->start,
				     .end = rank->end,
				     .busy_ns = rank->end - rank->start});
	fold_lane(heat);
	fold_rank(heat, SHARE_ALIVE);
	if (add_share(heat, rank, SHARE_MPI, ROW_IN_MPI) < 0 ||
	    add_share(heat, rank, SHARE_GPU, ROW_GPU_BUSY) < 0)
		return -1;
	return add_share(heat, rank, SHARE_CUDA, ROW_IN_CUDA);
}

static void put_row(struct heat *heat, size_t ranks)
{
	for (int cell = 0; cell < heat->window.width; cell++) {
		for (int share = 0; share < SHARES; share++) {
			int value = (int)(heat->row[share][cell] * FULL / (float)ranks + 0.5F);

			putc_unlocked(value < FULL ? value : FULL, heat->request->out);
			heat->row[share][cell] = 0;
		}
	}
}

int route_activity(struct request *request)
{
	const struct layout *layout = request->layout;
	struct heat heat = {.request = request};
	VECTOR(size_t) chosen = {0};
	int64_t rows = MAX_HEAT_ROWS;
	const char *rank_ids;
	int result = 0;

	if (request_window(request, &heat.window) < 0 ||
	    request_list(request, "rank_ids", &rank_ids) < 0 ||
	    request_integer(request, "rows", 1, MAX_HEAT_ROWS, &rows) < 0)
		return -1;
	for (size_t rank_id = 0; rank_id < layout->ranks.count; rank_id++)
		if (rank_list_has(rank_ids, (long)rank_id))
			*vector_push(&chosen) = rank_id;
	if ((size_t)rows > chosen.count)
		rows = (int64_t)chosen.count;

	size_t width = (size_t)heat.window.width;
	AUTO_FREE float *cells = allocate((2 + SHARES) * width, sizeof(*cells));

	heat.cell_ns = fmax(1, (double)(heat.window.to - heat.window.from)) / (double)width;
	heat.lane = cells;
	heat.rank = cells + width;
	for (size_t share = 0; share < SHARES; share++)
		heat.row[share] = cells + (2 + share) * width;
	for (size_t row = 0; result == 0 && row < (size_t)rows; row++) {
		size_t first = row * chosen.count / (size_t)rows;
		size_t last = (row + 1) * chosen.count / (size_t)rows;

		for (size_t index = first; result == 0 && index < last; index++)
			result = add_rank(&heat, &layout->ranks.items[chosen.items[index]]);
		put_row(&heat, last - first);
	}
	free(chosen.items);
	return result;
}
