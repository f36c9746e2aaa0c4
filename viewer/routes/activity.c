/* The heat map: for how much of each cell of time some ranks were recorded, were in MPI or in CUDA
 * calls, and kept a GPU busy. */
#include "viewer/routes/routes.h"

#include <math.h>

#include "base/rank_list.h"

enum {
	MAX_HEAT_ROWS = 2048,
	FULL = 255,
};

/* What follows the recorded share in a cell. */
static const enum rank_lane shown_lanes[] = {RANK_IN_MPI, RANK_GPU_BUSY, RANK_IN_CUDA};

#define SHARES (1 + COUNT_OF(shown_lanes))

struct heat {
	struct request *request;
	struct window window;
	double cell_ns;
	float *cells; /* for each share and cell, the sum over the row's ranks */
	float *share; /* the cells of the share in hand */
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
		heat->share[cell] += (float)(density * ((right < cell + 1 ? right : cell + 1) -
							(left > cell ? left : cell)));
	return 0;
}

static int add_rank(struct heat *heat, size_t rank_id)
{
	const struct indexed_rank *rank = &heat->request->layout->ranks.items[rank_id];
	struct lane_reader *reader = &heat->request->session->lanes;
	const struct window *window = &heat->window;
	/* Aggregates of at most a cell keep their time near where it was spent. */
	int shift = window->shift ? window->shift - 1 : 0;

	heat->share = heat->cells;
	span_set_for_each(span, &rank->recorded, ((struct span){window->from, window->to}))
		spread(heat, &(struct piece){.start = span->start,
					     .end = span->end,
					     .busy_ns = span_ns(*span)});
	for (size_t index = 0; index < COUNT_OF(shown_lanes); index++) {
		struct lane_section section;

		heat->share += window->width;
		if (rank_has_lane(rank, shown_lanes[index]) &&
		    (lane_locate(reader, rank_lane_id(rank_id, shown_lanes[index]), window->from,
				 window->to, &section) < 0 ||
		     lane_read(reader, &section, shift, (struct piece_sink){spread, heat}) < 0))
			return -1;
	}
	return 0;
}

/* An aggregate's time may have been spread to where nothing was recorded. */
static void put_row(struct heat *heat, size_t ranks)
{
	size_t width = (size_t)heat->window.width;

	for (size_t cell = 0; cell < width; cell++) {
		int limit = FULL;

		for (size_t share = 0; share < SHARES; share++) {
			float *sum = &heat->cells[share * width + cell];
			int value = (int)least(limit, lrintf(*sum * FULL / (float)ranks));

			putc_unlocked(value, heat->request->out);
			limit = share ? limit : value;
			*sum = 0;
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
	AUTO_FREE float *cells = allocate(SHARES * width, sizeof(*cells));

	heat.cell_ns = fmax(1, (double)(heat.window.to - heat.window.from)) / (double)width;
	heat.cells = cells;
	for (size_t row = 0; result == 0 && row < (size_t)rows; row++) {
		size_t first = row * chosen.count / (size_t)rows;
		size_t last = (row + 1) * chosen.count / (size_t)rows;

		for (size_t index = first; result == 0 && index < last; index++)
			result = add_rank(&heat, chosen.items[index]);
		put_row(&heat, last - first);
	}
	free(chosen.items);
	return result;
}
