/* How long each iteration took, with a chart for each main loop. */
#include <math.h>

#include "base/rank_list.h"
#include "display/figures/figure.h"
#include "display/figures/svg.h"

enum {
	MAX_LOOPS = 6,
	MAX_BARS = 300,
	LEFT = 72,
	RIGHT = 28,
	CHART_HEIGHT = 140,
	TITLE_HEIGHT = 28,
	LOOP_HEIGHT = TITLE_HEIGHT + CHART_HEIGHT + SVG_AXIS_HEIGHT,
};

struct chart {
	int64_t loop_id;
	struct span numbers; /* of its iterations */
	int64_t longest_ns;
	int64_t usual_ns;
};

typedef VECTOR(struct chart) chart_list;

#define WITHIN "FROM view_iterations WHERE loop_id = %lld AND end > %lld AND start < %lld"

static int add_chart(const struct figure *figure, int64_t loop_id, int64_t usual_ns,
		     chart_list *charts)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		figure->lanes->db,
		"SELECT min(iteration), max(iteration) + 1, max(end - start) " WITHIN,
		(long long)loop_id, (long long)figure->time.start, (long long)figure->time.end);

	if (database_step(row) < 0)
		return -1;
	if (sqlite3_column_int64(row, 1))
		*vector_push(charts) =
			(struct chart){loop_id,
				       {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)},
				       sqlite3_column_int64(row, 2),
				       usual_ns};
	return 0;
}

/* Of the loops that any of the figure's ranks runs. */
static int list_charts(const struct figure *figure, chart_list *charts)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		figure->lanes->db, "SELECT loop_id, rank_id, usual_ns FROM view_loop_ranks"
				   " JOIN view_loops USING (loop_id) ORDER BY 1");
	int64_t last_id = -1;
	int result;

	while ((result = database_step(row)) > 0) {
		if (sqlite3_column_int64(row, 0) == last_id ||
		    !rank_list_has(figure->rank_ids, sqlite3_column_int64(row, 1)))
			continue;
		last_id = sqlite3_column_int64(row, 0);
		if (add_chart(figure, last_id, sqlite3_column_int64(row, 2), charts) < 0)
			return -1;
	}
	return result;
}

static int put_title(const struct figure *figure, const struct chart *chart, struct svg_box box,
		     int64_t bar_size)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		figure->lanes->db,
		"SELECT replace(group_concat(DISTINCT program), ',', ', ') FROM view_loop_ranks"
		" JOIN view_ranks USING (rank_id) WHERE loop_id = %lld",
		(long long)chart->loop_id);

	if (database_step(row) < 0)
		return -1;

	AUTO_FREE char *usual = format_text("usual: %s", words_duration(chart->usual_ns).text);
	AUTO_FREE char *mean = format_text("mean of %lld iterations", (long long)bar_size);
	double y = box.y - 12;
	double x = box.x + box.width / 3;

	svg_text(figure->out, box.x, y, SVG_START, "ink", box.width / 3 - 12,
		 database_text(row, 0));
	svg_key(figure->out, &x, y, "alarm", usual);
	if (bar_size > 1) {
		svg_key(figure->out, &x, y, "device-work", mean);
		svg_key(figure->out, &x, y, "device-call", "the longest of them");
	}
	return 0;
}

static double y_of(struct svg_box box, const struct chart *chart, double ns)
{
	return box.y +
	       box.height * (1 - ns / (double)most(1, most(chart->longest_ns, chart->usual_ns)));
}

static void put_axes(FILE *out, const struct chart *chart, struct svg_box box)
{
	int64_t step_ns = svg_tick_step(chart->longest_ns, 4);
	int64_t step = svg_tick_step(span_ns(chart->numbers), 10);
	double bottom = box.y + box.height;

	for (int64_t ns = 0; ns <= chart->longest_ns; ns += step_ns) {
		double y = y_of(box, chart, (double)ns);

		svg_rule(out, box.x - 3, y, box.x + box.width, y, ns ? "line" : "ink");
		svg_text(out, box.x - 6, y, SVG_END, "ink", INFINITY,
			 ns ? words_duration(ns).text : "0");
	}
	for (int64_t number = (chart->numbers.start + step - 1) / step * step;
	     number < chart->numbers.end; number += step) {
		AUTO_FREE char *label = format_text("%lld", (long long)number);
		double x = (svg_x_of(box, chart->numbers, number) +
			    svg_x_of(box, chart->numbers, number + 1)) /
			   2;

		svg_rule(out, x, bottom, x, bottom + 4, "ink");
		svg_text(out, x, bottom + 12, SVG_MIDDLE, "ink", INFINITY, label);
	}
	svg_upright_title(out, SVG_MARGIN + 2, box.y + box.height / 2, "duration");
	svg_text(out, box.x + box.width / 2, bottom + 12 + SVG_LINE_HEIGHT, SVG_MIDDLE, "ink",
		 INFINITY, "iteration");
}

static void put_bar(FILE *out, const struct chart *chart, struct svg_box box, sqlite3_stmt *row)
{
	struct span numbers = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
	double left = svg_x_of(box, chart->numbers, numbers.start);
	double width = svg_x_of(box, chart->numbers, numbers.end) - left;
	double gap = width > 4 ? width / 8 : 0;
	int64_t longest_ns = sqlite3_column_int64(row, 3);
	AUTO_FREE char *title =
		span_ns(numbers) == 1
			? format_text("iteration %lld: %s", (long long)numbers.start,
				      words_duration(longest_ns).text)
			: format_text("iterations %lld–%lld: up to %s", (long long)numbers.start,
				      (long long)numbers.end - 1, words_duration(longest_ns).text);

	for (int column = span_ns(numbers) == 1 ? 2 : 3; column >= 2; column--) {
		double top = y_of(box, chart, sqlite3_column_double(row, column));

		svg_rect(out,
			 (struct svg_box){left + gap, top, width - 2 * gap,
					  box.y + box.height - top},
			 column == 2 ? "device-work" : "device-call", 1, title);
	}
}

static int put_chart(const struct figure *figure, const struct chart *chart, struct svg_box box)
{
	int64_t bar_size = (span_ns(chart->numbers) + MAX_BARS - 1) / MAX_BARS;
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		figure->lanes->db,
		"SELECT min(iteration), max(iteration) + 1, avg(end - start), max(end - start) " WITHIN
		" GROUP BY (iteration - %lld) / %lld",
		(long long)chart->loop_id, (long long)figure->time.start,
		(long long)figure->time.end, (long long)chart->numbers.start, (long long)bar_size);
	double usual_y = y_of(box, chart, (double)chart->usual_ns);
	int result;

	put_axes(figure->out, chart, box);
	html(figure->out, "<g shape-rendering=\"crispEdges\">\n");
	while ((result = database_step(row)) > 0)
		put_bar(figure->out, chart, box, row);
	html(figure->out, "</g>\n");
	svg_rule(figure->out, box.x, usual_y, box.x + box.width, usual_y, "alarm");
	return result ?: put_title(figure, chart, box, bar_size);
}

int figure_iterations(const struct figure *figure)
{
	chart_list charts = {0};
	int result = list_charts(figure, &charts);
	size_t shown = charts.count < MAX_LOOPS ? charts.count : MAX_LOOPS;
	AUTO_FREE char *rest =
		format_text("Another %zu loops are not shown.", charts.count - shown);
	bool has_note = !shown || shown < charts.count;
	double below = LOOP_HEIGHT * (double)shown;

	svg_begin(figure->out, SVG_WIDTH, below + (has_note ? 2 * SVG_LINE_HEIGHT : 0));
	for (size_t index = 0; result == 0 && index < shown; index++)
		result =
			put_chart(figure, &charts.items[index],
				  (struct svg_box){LEFT, LOOP_HEIGHT * (double)index + TITLE_HEIGHT,
						   SVG_WIDTH - LEFT - RIGHT, CHART_HEIGHT});
	if (has_note)
		svg_note(
			figure->out, below + SVG_LINE_HEIGHT,
			shown ? rest
			      : "No iterations of a main loop were found in this part of the run.");
	svg_end(figure->out);
	free(charts.items);
	return result;
}
