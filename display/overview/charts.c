/* The overview's pictures. Past MAX_BANDS ranks, a row stands for a band of them. */
#include "display/figures/figure.h"
#include "display/index/bands.h"
#include "display/index/outliers.h"
#include "display/index/summed.h"
#include "display/overview/overview.h"

static void put_heading(const struct overview *overview, const char *title, const char *figure)
{
	if (figure && overview->has_timeline)
		html(overview->out,
		     "<a class=\"save\" href=\"api/v1/figure?figure=%m\" download=\"%m.svg\">Save %m.svg</a>",
		     figure, figure, figure);
	html(overview->out, "<h2>%m</h2>", title);
}

static double percent(int64_t part, int64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static struct time_split mean_of(const struct time_split *splits, size_t count)
{
	struct time_split mean = {0};

	if (!count)
		return mean;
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

static void put_outlier_words(FILE *out, const band_list *named, const outlier_list *outliers)
{
	html(out, "<p id=\"outlying\">");
	for (size_t index = 0; index < named->count; index++) {
		AUTO_FREE char *words = outlier_words(&outliers->items[index]);

		html(out, "<b>Rank %s</b> of %s %s.<br>", named->items[index].ranks,
		     named->items[index].program, words);
	}
	if (outliers->count > named->count)
		html(out, "Another %n stand out less.", (int64_t)(outliers->count - named->count));
	html(out, "</p>");
}

static void put_split_heading(FILE *out, const struct split_table *table, size_t band_size,
			      size_t rows)
{
	html(out, "<p class=\"hint\">Bars and shares are of the time that was recorded.");
	if (band_size > 1)
		html(out, " <b>A row with several ranks is their mean.</b>");
	html(out,
	     "</p><p class=\"legend\">"
	     "<i class=\"compute\"></i>computing %m<i class=\"mpi\"></i>in MPI %m</p>"
	     "<table class=\"%m\"><tr><th>%m<th>program<th class=\"wide\"><th class=\"number\">MPI%m"
	     "<th class=\"number\">recorded%m\n",
	     table->has_gpu ? "<i class=\"cuda\"></i>in CUDA calls " : "",
	     table->has_gpu ? "<i class=\"gpu\"></i>GPU busy" : "",
	     rows > MAX_BANDS / 4 ? "dense" : "", band_size > 1 ? "mean of ranks" : "rank",
	     table->has_gpu ? "<th class=\"number\">GPU" : "",
	     table->has_gaps ? "<th class=\"number\">not recorded" : "");
}

static void put_band(const struct overview *overview, const struct band *band, const char *class)
{
	if (overview->has_timeline)
		html(overview->out,
		     "<tr><td class=\"%m\"><a href=\"#tab=timeline&amp;reveal=%i.%i\">%s</a>",
		     class, band->step, band->first_rank, band->ranks);
	else
		html(overview->out, "<tr><td class=\"%m\">%s", class, band->ranks);
	html(overview->out, "<td class=\"program\">%s", band->program);
}

static void widen(struct split_table *table, const struct time_split *split)
{
	table->longest_ns = most(table->longest_ns, split->recorded_ns);
	table->has_gpu |= split->lane_ns[RANK_GPU_BUSY] || split->lane_ns[RANK_IN_CUDA];
	table->has_gaps |= split->recorded_ns < split->alive_ns;
}

/* Where rows are means, each outlier has a row of its own too. */
static void put_split_table(const struct overview *overview, const band_list *bands,
			    const band_list *named, const outlier_list *outliers,
			    const struct time_split *splits)
{
	size_t ranks = overview->layout->ranks.count;
	size_t size = band_ranks(ranks);
	struct time_split means[MAX_BANDS] = {0};
	struct split_table table = {0};
	FILE *out = overview->out;

	for (size_t band = 0; band * size < ranks; band++) {
		means[band] = mean_of(&splits[band * size],
				      (size_t)least((int64_t)size, (int64_t)(ranks - band * size)));
		widen(&table, &means[band]);
	}
	for (size_t index = 0; index < named->count; index++)
		widen(&table, &splits[outliers->items[index].rank_id]);
	html(out, "<section id=\"split\">");
	/* The heat map is drawn from events, which a summary may lack. */
	put_heading(overview, "Where each rank's time went",
		    overview->layout->events ? "heat" : NULL);
	if (named->count)
		put_outlier_words(out, named, outliers);
	put_split_heading(out, &table, size, bands->count);
	for (size_t index = 0; size > 1 && index < named->count; index++) {
		put_band(overview, &named->items[index], "outlier");
		put_split(out, &splits[outliers->items[index].rank_id], &table);
	}
	vector_for_each(band, bands) {
		put_band(overview, band, "ranks");
		put_split(out, &means[band - bands->items], &table);
	}
	html(out, "</table></section>\n");
}

int overview_time_split(const struct overview *overview)
{
	const struct layout *layout = overview->layout;
	AUTO_FREE struct time_split *splits = allocate(layout->ranks.count, sizeof(*splits));
	sqlite3 *db = overview->lanes->db;
	outlier_list outliers;
	band_list bands = {0};
	band_list named = {0};
	int result = outliers_find(layout, overview->lanes, overview->excerpt.from,
				   overview->excerpt.to, splits, &outliers)
			     ?: bands_read(&bands, db, 0, layout->ranks.count,
					   band_ranks(layout->ranks.count));

	if (result == 0 && layout->totals_notice) {
		outliers.count = 0; /* they are of the events alone */
		result = summed_splits(layout, db, splits);
	}
	for (size_t index = 0; result == 0 && index < outliers.count && index < NAMED_OUTLIERS;
	     index++)
		result = bands_read(&named, db, outliers.items[index].rank_id,
				    outliers.items[index].rank_id + 1, 1);
	if (result == 0 && bands.count)
		put_split_table(overview, &bands, &named, &outliers, splits);
	bands_free(&bands);
	bands_free(&named);
	free(outliers.items);
	return result;
}

/* Draws it, and ends its section. */
static int put_figure(const struct overview *overview, int (*draw)(const struct figure *figure))
{
	struct span time = {overview->excerpt.from, overview->excerpt.to};
	int result = draw(&(struct figure){overview->out, overview->layout, overview->lanes,
					   span_common(time, ALL_TIME), ""});

	html(overview->out, "</section>\n");
	return result;
}

int overview_matrix(const struct overview *overview)
{
	AUTO_FINALIZE sqlite3_stmt *sums = database_prepare(
		overview->lanes->db,
		"SELECT sum(messages * shown), sum(bytes * shown), max(bytes * shown),"
		" sum(messages * (NOT shown)) "
		"FROM (SELECT *, min(sender, receiver) >= 0 AS shown FROM view_matrix"
		" WHERE max(sender, receiver) >= 0)");
	FILE *out = overview->out;

	if (database_step(sums) < 0)
		return -1;

	int64_t messages = sqlite3_column_int64(sums, 0);
	int64_t left_out = sqlite3_column_int64(sums, 3);

	if (!messages && !left_out)
		return 0;
	html(out, "<section id=\"matrix\">");
	put_heading(overview, "Who sends to whom", "matrix");
	html(out,
	     "<p class=\"hint\">%n point-to-point messages with %b. The strongest cell has %b.",
	     messages, (int64_t)sqlite3_column_int64(sums, 1),
	     (int64_t)sqlite3_column_int64(sums, 2));
	if (left_out)
		html(out, " Another %n were with ranks that are not here.", left_out);
	html(out, "</p>");
	return put_figure(overview, figure_matrix);
}

int overview_iterations(const struct overview *overview)
{
	int64_t loops = 0;

	if (overview->analysis.state == ANALYSIS_READY &&
	    database_integer(overview->lanes->db, &loops, "SELECT count(*) FROM view_loops") < 0)
		return -1;
	if (!loops)
		return 0;
	html(overview->out, "<section id=\"main-loops\">");
	put_heading(overview, "Iterations", "iterations");
	return overview_put_stored(overview, STORED_LOOPS)
		       ?: put_figure(overview, figure_iterations);
}
