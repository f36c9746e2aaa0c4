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

static struct time_split mean_of(const struct time_split *splits, size_t count)
{
	struct time_split mean = {0};

	for (size_t index = 0; index < count; index++) {
		mean.alive_ns += splits[index].alive_ns;
		mean.recorded_ns += splits[index].recorded_ns;
		for (int lane = 0; lane < RANK_LANES; lane++)
			mean.lane_ns[lane] += splits[index].lane_ns[lane];
	}
	mean.alive_ns /= (int64_t)count;
	mean.recorded_ns /= (int64_t)count;
	for (int lane = 0; lane < RANK_LANES; lane++)
		mean.lane_ns[lane] /= (int64_t)count;
	return mean;
}

/* What the rows of the table have in common. */
struct split_table {
	int64_t longest_ns;
	bool has_gpu;
	bool has_gaps;
};

/* Time that is both in MPI and in a CUDA call has MPI's colour. */
static void put_split(FILE *out, const struct time_split *split, const struct split_table *table)
{
	const int64_t *ns = split->lane_ns;
	const struct {
		const char *class;
		const char *words;
		int64_t ns;
		int64_t drawn_ns;
	} parts[] = {
		{"compute", "computing", sums_computing_ns(split), sums_computing_ns(split)},
		{"cuda", "in CUDA calls", ns[RANK_IN_CUDA], ns[RANK_IN_CUDA] - ns[RANK_IN_BOTH]},
		{"mpi", "in MPI", ns[RANK_IN_MPI], ns[RANK_IN_MPI]}};
	int64_t left_ns = 0;

	html(out, "<td><svg class=\"bar\">");
	for (size_t index = 0; index < COUNT_OF(parts); left_ns += parts[index++].drawn_ns)
		html(out,
		     "<rect class=\"%m\" x=\"%f%%\" width=\"%f%%\" height=\"%d%%\">"
		     "<title>%t %m</title></rect>",
		     parts[index].class, percent(left_ns, table->longest_ns),
		     percent(parts[index].drawn_ns, table->longest_ns), table->has_gpu ? 62 : 100,
		     parts[index].ns, parts[index].words);
	if (table->has_gpu)
		html(out,
		     "<rect class=\"gpu\" y=\"70%%\" width=\"%f%%\" height=\"30%%\">"
		     "<title>%t with the GPU busy</title></rect>",
		     percent(ns[RANK_GPU_BUSY], table->longest_ns), ns[RANK_GPU_BUSY]);
	html(out, "</svg>");
	for (int lane = RANK_IN_MPI; lane <= (table->has_gpu ? RANK_GPU_BUSY : RANK_IN_MPI); lane++)
		html(out,
		     split->recorded_ns ? "<td class=\"number\">%f%%" : "<td class=\"number\">–",
		     percent(ns[lane], split->recorded_ns));
	html(out, "<td class=\"number recorded\">%t", split->recorded_ns);
	if (table->has_gaps)
		html(out, "<td class=\"number unrecorded\">%t",
		     most(0, split->alive_ns - split->recorded_ns));
	html(out, "\n");
}

static void put_split_heading(FILE *out, const struct split_table *table, size_t band_size,
			      size_t rows)
{
	html(out, "<section id=\"split\"><h2>Where each rank's time went</h2>"
		  "<p class=\"hint\">Bars and shares are of the time that was recorded.");
	if (band_size > 1)
		html(out, " A row is the mean of %n ranks.", (int64_t)band_size);
	html(out,
	     "</p><p class=\"legend\">"
	     "<i class=\"compute\"></i>computing %m<i class=\"mpi\"></i>in MPI %m</p>"
	     "<table class=\"%m\"><tr><th>rank<th>program<th class=\"wide\"><th class=\"number\">MPI%m"
	     "<th class=\"number\">recorded%m\n",
	     table->has_gpu ? "<i class=\"cuda\"></i>in CUDA calls " : "",
	     table->has_gpu ? "<i class=\"gpu\"></i>GPU busy" : "",
	     rows > MAX_BANDS / 4 ? "dense" : "", table->has_gpu ? "<th class=\"number\">GPU" : "",
	     table->has_gaps ? "<th class=\"number\">not recorded" : "");
}

static void put_split_table(const struct overview *overview, const band_list *bands,
			    const struct time_split *splits)
{
	size_t ranks = overview->layout->ranks.count;
	size_t size = band_ranks(ranks);
	struct time_split means[MAX_BANDS] = {0};
	struct split_table table = {0};
	FILE *out = overview->out;

	for (size_t band = 0; band * size < ranks; band++) {
		const struct time_split *mean = &means[band];

		means[band] = mean_of(&splits[band * size],
				      (size_t)least((int64_t)size, (int64_t)(ranks - band * size)));
		table.longest_ns = most(table.longest_ns, mean->recorded_ns);
		table.has_gpu |= mean->lane_ns[RANK_GPU_BUSY] || mean->lane_ns[RANK_IN_CUDA];
		table.has_gaps |= mean->recorded_ns < mean->alive_ns;
	}
	put_split_heading(out, &table, size, bands->count);
	vector_for_each(band, bands) {
		if (overview->has_timeline)
			html(out,
			     "<tr><td class=\"ranks\"><a href=\"#tab=timeline&amp;reveal=%i.%i\">%s</a>",
			     band->step, band->first_rank, band->ranks);
		else
			html(out, "<tr><td class=\"ranks\">%s", band->ranks);
		html(out, "<td class=\"program\">%s", band->program);
		put_split(out, &means[band - bands->items], &table);
	}
	html(out, "</table></section>\n");
}

static int draw_time_split(const struct overview *overview, const band_list *bands)
{
	const struct layout *layout = overview->layout;
	AUTO_FREE struct time_split *splits = allocate(layout->ranks.count, sizeof(*splits));

	for (size_t id = 0; id < layout->ranks.count; id++)
		if (sums_split(layout, overview->lanes, id, overview->excerpt.from,
			       overview->excerpt.to, &splits[id]) < 0)
			return -1;
	put_split_table(overview, bands, splits);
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
