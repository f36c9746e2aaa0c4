/* Who sends to whom. Past MAX_BANDS ranks, a cell is the sum over two bands of them. */
#include <math.h>

#include "display/figures/figure.h"
#include "display/figures/svg.h"
#include "display/index/bands.h"

enum {
	SIDE = 340,
	MARGIN = 56,
	LARGEST_CELL = 40,
	LABEL_ROOM = 40,
	SCALE_ROOM = 96,
	SCALE_STEPS = 4,
	LEAST_WIDTH = 300,
};

/* It follows the square root of the bytes, so that small flows can still be seen. */
static double shade_of(int64_t bytes, int64_t most_bytes)
{
	return 0.15 + 0.85 * sqrt((double)bytes / (double)most(1, most_bytes));
}

static void put_axes(FILE *out, const band_list *bands, struct svg_box box, double cell)
{
	svg_text(out, box.x + box.width / 2, box.y - 28, SVG_MIDDLE, "ink", INFINITY, "to rank");
	svg_upright_title(out, SVG_MARGIN + 2, box.y + box.height / 2, "from rank");
	for (size_t band = 0; band < bands->count; band += (size_t)ceil(LABEL_ROOM / cell)) {
		AUTO_FREE char *rank =
			format_text("%lld", (long long)bands->items[band].first_rank);
		double middle = cell * ((double)band + 0.5);

		svg_text(out, box.x + middle, box.y - 10, SVG_MIDDLE, "ink", INFINITY, rank);
		svg_text(out, box.x - 5, box.y + middle, SVG_END, "ink", INFINITY, rank);
	}
}

static void put_scale(FILE *out, struct svg_box box, int64_t most_bytes)
{
	struct svg_box key = {box.x + box.width + 14, box.y, 12, 12};
	int64_t bytes = most_bytes;

	for (int step = 0; bytes && step < SCALE_STEPS; step++, bytes /= 4) {
		svg_rect(out, key, "panel", 1, NULL);
		svg_rect(out, key, "communication", shade_of(bytes, most_bytes), NULL);
		svg_text(out, key.x + 17, key.y + 6, SVG_START, "ink", INFINITY,
			 words_bytes(bytes).text);
		key.y += SVG_LINE_HEIGHT;
	}
}

static int draw(const struct figure *figure, const band_list *bands)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		figure->lanes->db,
		"SELECT sender, receiver, messages, bytes FROM view_matrix"
		" WHERE min(sender, receiver) >= 0 AND max(sender, receiver) < %d ORDER BY bytes DESC",
		(int)bands->count);
	double cell = fmin(LARGEST_CELL, SIDE / fmax(1, (double)bands->count));
	struct svg_box box = {MARGIN, MARGIN - 12, cell * (double)bands->count,
			      cell * (double)bands->count};
	double below = box.y + fmax(box.height, SCALE_STEPS * SVG_LINE_HEIGHT) + 14;
	size_t size = band_ranks(figure->layout->ranks.count);
	AUTO_FREE char *note = format_text("A cell is the sum over %zu × %zu ranks.", size, size);
	FILE *out = figure->out;
	int64_t most_bytes = -1;
	int result;

	svg_begin(out, fmax(LEAST_WIDTH, box.x + box.width + SCALE_ROOM), below + 12);
	svg_rect(out, box, "panel", 1, NULL);
	put_axes(out, bands, box, cell);
	while ((result = database_step(row)) > 0) {
		int sender = sqlite3_column_int(row, 0);
		int receiver = sqlite3_column_int(row, 1);
		int64_t bytes = sqlite3_column_int64(row, 3);
		AUTO_FREE char *title =
			format_text("%s → %s: %s in %lld messages", bands->items[sender].ranks,
				    bands->items[receiver].ranks, words_bytes(bytes).text,
				    sqlite3_column_int64(row, 2));

		most_bytes = most(most_bytes, bytes);
		svg_rect(out,
			 (struct svg_box){box.x + cell * receiver, box.y + cell * sender, cell,
					  cell},
			 "communication", shade_of(bytes, most_bytes), title);
	}
	put_scale(out, box, most(0, most_bytes));
	if (most_bytes < 0 || size > 1)
		svg_note(out, below,
			 most_bytes < 0 ? "No messages between these ranks were recorded." : note);
	svg_end(out);
	return result;
}

int figure_matrix(const struct figure *figure)
{
	size_t ranks = figure->layout->ranks.count;
	band_list bands = {0};
	int result = bands_read(&bands, figure->lanes->db, 0, ranks, band_ranks(ranks))
			     ?: draw(figure, &bands);

	bands_free(&bands);
	return result;
}
