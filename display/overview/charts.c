/* The overview's pictures, as SVG. Past MAX_BANDS ranks, a row stands for a band of them. */
#include <math.h>

#include "display/index/matrix.h"
#include "display/index/sums.h"
#include "display/overview/overview.h"

enum {
	MATRIX_SIDE = 360,
	MATRIX_MARGIN = 62,
	LARGEST_CELL = 40,
	LABEL_ROOM = 40,
};

struct band {
	char *ranks; /* "3", or "0–15" */
	char *program;
	int64_t step;
	int64_t first_rank;
};

typedef VECTOR(struct band) band_list;

static int read_bands(const struct overview *overview, band_list *bands)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		overview->lanes->db,
		"SELECT CASE WHEN (SELECT min(step) < max(step) FROM view_ranks)"
		" THEN 'step ' || min(step) || ': ' ELSE '' END || min(rank) ||"
		" CASE WHEN count(*) > 1 THEN '–' || max(rank) ELSE '' END,"
		" CASE WHEN min(program) = max(program) THEN min(program) ELSE 'several' END,"
		" min(step), min(rank) FROM view_ranks GROUP BY rank_id / %d ORDER BY min(rank_id)",
		(int)band_ranks(overview->layout->ranks.count));
	int result;

	while ((result = database_step(row)) > 0)
		*vector_push(bands) = (struct band){
			copy_text(database_text(row, 0)), copy_text(database_text(row, 1)),
			sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3)};
	return result;
}

static int with_bands(const struct overview *overview,
		      int (*draw)(const struct overview *overview, const band_list *bands))
{
	band_list bands = {0};
	int result = read_bands(overview, &bands);

	if (result == 0 && bands.count)
		result = draw(overview, &bands);
	vector_for_each(band, &bands) {
		free(band->ranks);
		free(band->program);
	}
	free(bands.items);
	return result;
}

static double percent(int64_t part, int64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static int split_band(const struct overview *overview, size_t band, struct time_split *mean)
{
	const struct layout *layout = overview->layout;
	size_t size = band_ranks(layout->ranks.count);
	int64_t ranks = 0;

	*mean = (struct time_split){0};
	for (size_t id = band * size; id < (band + 1) * size && id < layout->ranks.count;
	     id++, ranks++) {
		struct time_split split;

		if (sums_split(layout, overview->lanes, id, overview->excerpt.from,
			       overview->excerpt.to, &split) < 0)
			return -1;
		mean->alive_ns += split.alive_ns;
		mean->mpi_ns += split.mpi_ns;
		mean->cuda_ns += split.cuda_ns;
		mean->gpu_ns += split.gpu_ns;
	}
	if (ranks)
		*mean = (struct time_split){mean->alive_ns / ranks, mean->mpi_ns / ranks,
					    mean->cuda_ns / ranks, mean->gpu_ns / ranks};
	return 0;
}

static void put_split_bar(FILE *out, const struct time_split *split, int64_t longest_ns,
			  bool has_gpu)
{
	int64_t outside_mpi_ns = split->alive_ns - split->mpi_ns;
	int64_t cuda_ns = split->cuda_ns < outside_mpi_ns ? split->cuda_ns : outside_mpi_ns;
	const struct {
		const char *class;
		const char *words;
		int64_t ns;
	} parts[] = {{"compute", "computing", outside_mpi_ns - cuda_ns},
		     {"cuda", "in CUDA calls", cuda_ns},
		     {"mpi", "in MPI", split->mpi_ns}};
	int64_t left_ns = 0;

	html(out, "<td><svg class=\"bar\">");
	for (size_t index = 0; index < COUNT_OF(parts); left_ns += parts[index++].ns)
		html(out,
		     "<rect class=\"%m\" x=\"%f%%\" width=\"%f%%\" height=\"%d%%\">"
		     "<title>%t %m</title></rect>",
		     parts[index].class, percent(left_ns, longest_ns),
		     percent(parts[index].ns, longest_ns), has_gpu ? 62 : 100, parts[index].ns,
		     parts[index].words);
	if (has_gpu)
		html(out,
		     "<rect class=\"gpu\" y=\"70%%\" width=\"%f%%\" height=\"30%%\">"
		     "<title>%t with the GPU busy</title></rect>",
		     percent(split->gpu_ns, longest_ns), split->gpu_ns);
	html(out, "</svg><td class=\"number\">%f%%", percent(split->mpi_ns, split->alive_ns));
	if (has_gpu)
		html(out, "<td class=\"number\">%f%%", percent(split->gpu_ns, split->alive_ns));
}

static int draw_time_split(const struct overview *overview, const band_list *bands)
{
	struct time_split splits[MAX_BANDS] = {0};
	FILE *out = overview->out;
	int64_t longest_ns = 0;
	bool has_gpu = false;

	for (size_t band = 0; band < bands->count; band++) {
		if (split_band(overview, band, &splits[band]) < 0)
			return -1;
		if (splits[band].alive_ns > longest_ns)
			longest_ns = splits[band].alive_ns;
		has_gpu |= splits[band].gpu_ns || splits[band].cuda_ns;
	}
	html(out,
	     "<section id=\"split\"><h2>Where each rank's time went</h2><p class=\"legend\">"
	     "<i class=\"compute\"></i>computing %m<i class=\"mpi\"></i>in MPI %m</p>"
	     "<table class=\"%m\"><tr><th>rank<th>program<th class=\"wide\"><th class=\"number\">MPI%m\n",
	     has_gpu ? "<i class=\"cuda\"></i>in CUDA calls " : "",
	     has_gpu ? "<i class=\"gpu\"></i>GPU busy" : "",
	     bands->count > MAX_BANDS / 4 ? "dense" : "",
	     has_gpu ? "<th class=\"number\">GPU" : "");
	vector_for_each(band, bands) {
		if (overview->has_timeline)
			html(out,
			     "<tr><td class=\"ranks\"><a href=\"#tab=timeline&amp;reveal=%i.%i\">%s</a>",
			     band->step, band->first_rank, band->ranks);
		else
			html(out, "<tr><td class=\"ranks\">%s", band->ranks);
		html(out, "<td class=\"program\">%s", band->program);
		put_split_bar(out, &splits[band - bands->items], longest_ns, has_gpu);
		html(out, "\n");
	}
	html(out, "</table></section>\n");
	return 0;
}

int overview_time_split(const struct overview *overview)
{
	return with_bands(overview, draw_time_split);
}

static void put_matrix_frame(FILE *out, const band_list *bands, double cell)
{
	double side = cell * (double)bands->count;
	size_t stride = (size_t)ceil(LABEL_ROOM / cell);

	html(out,
	     "<svg class=\"matrix\" width=\"%f\" height=\"%f\"><g transform=\"translate(%d %d)\">"
	     "<text x=\"%f\" y=\"-26\">to rank</text>"
	     "<text transform=\"rotate(-90)\" x=\"%f\" y=\"-50\">from rank</text>"
	     "<rect class=\"ground\" width=\"%f\" height=\"%f\"/>\n",
	     side + 2 * MATRIX_MARGIN, side + MATRIX_MARGIN + 12, MATRIX_MARGIN, MATRIX_MARGIN,
	     side / 2, -side / 2, side, side);
	for (size_t band = 0; band < bands->count; band += stride) {
		double middle = cell * ((double)band + 0.5);
		int64_t rank = bands->items[band].first_rank;

		html(out,
		     "<text x=\"%f\" y=\"-7\">%i</text><text class=\"left\" x=\"-5\" y=\"%f\">%i</text>",
		     middle, rank, middle + 4, rank);
	}
}

/* The shade follows the square root of the bytes, so that small flows can still be seen. */
static int put_matrix_cells(const struct overview *overview, const band_list *bands, double cell,
			    int64_t most_bytes)
{
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(overview->lanes->db,
				 "SELECT sender, receiver, messages, bytes FROM view_matrix "
				 "WHERE min(sender, receiver) >= 0 AND max(sender, receiver) < %d",
				 (int)bands->count);
	int result;

	while ((result = database_step(row)) > 0) {
		int sender = sqlite3_column_int(row, 0);
		int receiver = sqlite3_column_int(row, 1);
		int64_t bytes = sqlite3_column_int64(row, 3);

		html(overview->out,
		     "<rect class=\"mpi\" x=\"%f\" y=\"%f\" width=\"%f\" height=\"%f\" fill-opacity=\"%f%%\">"
		     "<title>%s → %s: %b in %n messages</title></rect>\n",
		     cell * receiver, cell * sender, cell, cell,
		     15 + 8.5 * sqrt(percent(bytes, most_bytes)), bands->items[sender].ranks,
		     bands->items[receiver].ranks, bytes, (int64_t)sqlite3_column_int64(row, 2));
	}
	return result;
}

static int draw_matrix(const struct overview *overview, const band_list *bands)
{
	AUTO_FINALIZE sqlite3_stmt *sums = database_prepare(
		overview->lanes->db,
		"SELECT sum(messages * shown), sum(bytes * shown), max(bytes * shown),"
		" sum(messages * (NOT shown)) "
		"FROM (SELECT *, min(sender, receiver) >= 0 AS shown FROM view_matrix"
		" WHERE max(sender, receiver) >= 0)");
	double cell = fmin(LARGEST_CELL, MATRIX_SIDE / (double)bands->count);
	FILE *out = overview->out;

	if (database_step(sums) < 0)
		return -1;

	int64_t messages = sqlite3_column_int64(sums, 0);
	int64_t most_bytes = sqlite3_column_int64(sums, 2);
	int64_t left_out = sqlite3_column_int64(sums, 3);

	if (!messages && !left_out)
		return 0;
	html(out,
	     "<section id=\"matrix\"><h2>Who sends to whom</h2><p class=\"hint\">%n point-to-point "
	     "messages with %b. The strongest cell has %b.",
	     messages, (int64_t)sqlite3_column_int64(sums, 1), most_bytes);
	if (left_out)
		html(out, " Another %n were with ranks that are not here.", left_out);
	html(out, "</p>");
	put_matrix_frame(out, bands, cell);

	int result = put_matrix_cells(overview, bands, cell, most_bytes);

	html(out, "</g></svg></section>\n");
	return result;
}

int overview_matrix(const struct overview *overview)
{
	return with_bands(overview, draw_matrix);
}
