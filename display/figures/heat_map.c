/* The heat map. A cell's colour mixes those of its parts, as see-through layers, so that a page's
 * theme can change them. */
#include <math.h>

#include "display/figures/figure.h"
#include "display/figures/svg.h"
#include "display/index/outliers.h"

enum {
	MAX_ROWS_DRAWN = 256,
	COLUMNS = 300,
	OPACITIES = 32,
	LEFT = 64,
	RIGHT = 28,
	RIGHT_WITH_MARKS = 84,
	MAX_HEIGHT = 400,
	MAX_ROW_HEIGHT = 20,
	LABEL_ROOM = 20,
};

/* From the bottom up. As in the viewer, each takes its time from those below it. */
static const struct layer {
	enum heat_share share;
	const char *colour;
	const char *words;
} layers[] = {
	{HEAT_RECORDED, "compute", "computing"},
	{HEAT_CUDA, "device-call", "in CUDA calls"},
	{HEAT_MPI, "communication", "in MPI"},
	{HEAT_GPU, "device-work", "GPU busy"},
};

/* Its part of what the layers above it leave to be seen. */
static int opacity_of(const uint8_t *cell, size_t layer)
{
	int64_t above = 0;

	for (size_t upper = layer + 1; upper < COUNT_OF(layers); upper++)
		above = least(cell[HEAT_RECORDED], above + cell[layers[upper].share]);

	int64_t own = least(cell[layers[layer].share], cell[HEAT_RECORDED] - above);

	return own ? (int)lround((double)OPACITIES * (double)own / (double)(HEAT_FULL - above)) : 0;
}

/* Draws a path for each opacity, and returns whether there was any. */
static bool put_layer(FILE *out, const struct heat *heat, size_t layer)
{
	size_t count = heat->rows * heat->columns;
	AUTO_FREE uint8_t *opacities = allocate(count, 1);
	bool is_used = false;

	for (size_t cell = 0; cell < count; cell++)
		opacities[cell] = (uint8_t)opacity_of(heat->cells[cell], layer);
	for (int opacity = 1; opacity <= OPACITIES; opacity++) {
		const uint8_t *run = memchr(opacities, opacity, count);

		if (!run)
			continue;
		is_used = true;
		fprintf(out, "<path fill-opacity=\"%.3f\"", (double)opacity / OPACITIES);
		svg_fill(out, layers[layer].colour);
		fputs(" d=\"", out);
		while (run) {
			size_t first = (size_t)(run - opacities);
			size_t length = 1;

			while ((first + length) % heat->columns && run[length] == opacity)
				length++;
			fprintf(out, "M%zu %zuh%zuv1h-%zuz", first % heat->columns,
				first / heat->columns, length, length);
			run = memchr(run + length, opacity, count - first - length);
		}
		fputs("\"/>\n", out);
	}
	return is_used;
}

static char *rank_label(const struct heat *heat, const struct rank_name *ranks, size_t place)
{
	if (ranks->step == ranks[heat->ranks - 1].step)
		return format_text("%lld", (long long)ranks[place].number);
	return format_text("%lld.%lld", (long long)ranks[place].step,
			   (long long)ranks[place].number);
}

static double y_of(struct svg_box box, const struct heat *heat, size_t place)
{
	return box.y + box.height * ((double)heat_row_of(heat, place) + 0.5) / (double)heat->rows;
}

static void put_rank_axis(FILE *out, struct svg_box box, const struct heat *heat,
			  const struct rank_name *ranks)
{
	size_t stride = 1;

	while ((double)stride * box.height < LABEL_ROOM * (double)heat->ranks)
		stride *= 2;
	for (size_t place = 0; place < heat->ranks; place += stride) {
		AUTO_FREE char *label = rank_label(heat, ranks, place);
		double y = y_of(box, heat, place);

		svg_rule(out, box.x - 3, y, box.x, y, "ink");
		svg_text(out, box.x - 6, y, SVG_END, "ink", INFINITY, label);
	}
	svg_upright_title(out, SVG_MARGIN + 4, box.y + box.height / 2,
			  heat->ranks && ranks->step != ranks[heat->ranks - 1].step ? "step.rank"
										    : "rank");
}

static int by_rank_id(const void *left, const void *right)
{
	return order_of((int64_t)((const struct outlier *)left)->rank_id,
			(int64_t)((const struct outlier *)right)->rank_id);
}

/* The outliers' ids are places among the heat map's ranks. */
static void put_marks(FILE *out, struct svg_box box, const struct heat *heat,
		      const struct rank_name *ranks, const outlier_list *outliers)
{
	double right = box.x + box.width;
	double label_y = -INFINITY;

	vector_for_each(each, outliers) {
		AUTO_FREE char *rank = rank_label(heat, ranks, each->rank_id);
		AUTO_FREE char *label = format_text("rank %s", rank);
		double y = y_of(box, heat, each->rank_id);

		label_y = fmax(y, label_y + SVG_LINE_HEIGHT - 4);
		svg_rule(out, right, y, right + 10, label_y, "alarm");
		svg_text(out, right + 12, label_y, SVG_START, "alarm", INFINITY, label);
	}
}

static text_list notes_on(const struct heat *heat, const struct rank_name *ranks,
			  const outlier_list *outliers)
{
	size_t fewest = heat->rows ? heat->ranks / heat->rows : 0;
	text_list notes = {0};

	if (heat->rows && heat->rows < heat->ranks)
		text_list_add(&notes,
			      heat->ranks % heat->rows
				      ? format_text("A row is the mean of %zu or %zu ranks.",
						    fewest, fewest + 1)
				      : format_text("A row is the mean of %zu ranks.", fewest));
	vector_for_each(each, outliers) {
		AUTO_FREE char *rank = rank_label(heat, ranks, each->rank_id);
		AUTO_FREE char *words = outlier_words(each);

		text_list_add(&notes, format_text("Rank %s %s.", rank, words));
	}
	return notes;
}

static void draw(FILE *out, const struct heat *heat, const struct rank_name *ranks,
		 const outlier_list *outliers)
{
	text_list notes = notes_on(heat, ranks, outliers);
	struct svg_box box = {LEFT, 2 * SVG_LINE_HEIGHT,
			      SVG_WIDTH - LEFT - (outliers->count ? RIGHT_WITH_MARKS : RIGHT),
			      fmin(MAX_HEIGHT, MAX_ROW_HEIGHT * (double)heat->rows)};
	double below = box.y + box.height + SVG_AXIS_HEIGHT + SVG_MARGIN;
	bool is_used[COUNT_OF(layers)];
	double key_x = box.x;

	svg_begin(out, SVG_WIDTH, below + SVG_LINE_HEIGHT * (double)notes.count);
	fprintf(out,
		"<g transform=\"translate(%g %g) scale(%g %g)\" shape-rendering=\"crispEdges\">\n",
		box.x, box.y, box.width / (double)heat->columns,
		box.height / fmax(1, (double)heat->rows));
	for (size_t layer = 0; layer < COUNT_OF(layers); layer++)
		is_used[layer] = put_layer(out, heat, layer);
	fputs("</g>\n", out);
	for (size_t layer = 0; layer < COUNT_OF(layers); layer++)
		if (is_used[layer])
			svg_key(out, &key_x, SVG_LINE_HEIGHT, layers[layer].colour,
				layers[layer].words);
	put_rank_axis(out, box, heat, ranks);
	svg_time_axis(out, box, heat->time);
	put_marks(out, box, heat, ranks, outliers);
	for (size_t index = 0; index < notes.count; index++)
		svg_note(out, below + SVG_LINE_HEIGHT * (double)index + 4, notes.items[index]);
	svg_end(out);
	text_list_free(&notes);
}

static int read_names(sqlite3 *db, const rank_id_list *chosen, struct rank_name *ranks)
{
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(db, "SELECT step, rank FROM view_ranks WHERE rank_id = ?");

	for (size_t place = 0; place < chosen->count; place++) {
		if (database_look_up(row, (int64_t)chosen->items[place]) < 0)
			return -1;
		ranks[place] = (struct rank_name){sqlite3_column_int64(row, 0),
						  sqlite3_column_int64(row, 1)};
	}
	return 0;
}

static int find_marks(const struct figure *figure, const rank_id_list *chosen, outlier_list *marks)
{
	AUTO_FREE struct time_split *splits =
		allocate(figure->layout->ranks.count, sizeof(*splits));
	outlier_list all;
	int result = outliers_find(figure->layout, figure->lanes, figure->time.start,
				   figure->time.end, splits, &all);

	vector_for_each(each, &all) {
		size_t id = each->rank_id;

		each->rank_id = COUNT_LEADING(index, chosen->count, chosen->items[index] < id);
		if (marks->count < NAMED_OUTLIERS && each->rank_id < chosen->count &&
		    chosen->items[each->rank_id] == id)
			*vector_push(marks) = *each;
	}
	if (marks->count)
		qsort(marks->items, marks->count, sizeof(*marks->items), by_rank_id);
	free(all.items);
	return result;
}

int figure_heat(const struct figure *figure)
{
	rank_id_list chosen = heat_choose_ranks(figure->layout, figure->rank_ids);
	struct heat heat = heat_new(figure->time, chosen.count, MAX_ROWS_DRAWN, COLUMNS);
	AUTO_FREE struct rank_name *ranks = allocate(chosen.count, sizeof(*ranks));
	outlier_list marks = {0};
	int result = heat_read(&heat, figure->layout, figure->lanes, chosen.items)
			     ?: read_names(figure->lanes->db, &chosen, ranks) ?: find_marks(figure, &chosen, &marks);

	if (result == 0)
		draw(figure->out, &heat, ranks, &marks);
	free(marks.items);
	free(heat.cells);
	free(chosen.items);
	return result;
}

void figure_glance(FILE *out, const struct glance *glance)
{
	draw(out, &glance->heat, glance->ranks, &(outlier_list){0});
}
