/* A heat map: for how much of each cell of time some ranks were recorded, were in MPI, kept a GPU
 * busy, and were in CUDA calls. */
#pragma once

#include "display/index/layout.h"

enum heat_share {
	HEAT_RECORDED,
	HEAT_MPI,
	HEAT_GPU,
	HEAT_CUDA,
	HEAT_SHARES,
};

enum {
	HEAT_FULL = 255,
};

typedef VECTOR(size_t) rank_id_list;

/* A row is the mean of its ranks, of which all rows have as nearly the same number as can be. */
struct heat {
	struct span time;
	size_t ranks;
	size_t rows;
	size_t columns;
	uint8_t (*cells)[HEAT_SHARES]; /* by row and column; the caller frees them */
};

/* With at most `most_rows`, and empty cells. */
struct heat heat_new(struct span time, size_t ranks, size_t most_rows, size_t columns);

/* The place among the ranks of a row's first. */
static inline size_t heat_first_of_row(const struct heat *heat, size_t row)
{
	return row * heat->ranks / heat->rows;
}

static inline size_t heat_row_of(const struct heat *heat, size_t place)
{
	return ((place + 1) * heat->rows - 1) / heat->ranks;
}

static inline double heat_cell_ns(const struct heat *heat)
{
	return (double)most(1, span_ns(heat->time)) / (double)heat->columns;
}

/* Adds `busy_ns`, spread evenly over the span, to one share's sums, which are by column. */
void heat_spread(const struct heat *heat, float *sums, struct span span, int64_t busy_ns);

/* Sets a row from the sums over its ranks, which are by share and column, and zeroes those. */
void heat_set_row(struct heat *heat, size_t row, float *sums);

/* The ids that a rank list has. The caller frees the items. */
rank_id_list heat_choose_ranks(const struct layout *layout, const char *rank_ids);

/* Fills the cells from an index. */
int heat_read(struct heat *heat, const struct layout *layout, struct lane_reader *reader,
	      const size_t *rank_ids);
