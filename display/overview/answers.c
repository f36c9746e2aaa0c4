/* The sections with what `trace analyze` says besides its findings. They are written while the
 * analysis is in memory, and kept as markup. */
#include <math.h>

#include "analysis/gpu_totals.h"
#include "analysis/summary.h"
#include "display/overview/overview.h"

enum {
	PATH_ROWS = 8,
};

static void put_share(FILE *out, double part)
{
	html(out, isnan(part) ? "<td class=\"number\">?" : "<td class=\"number\">%d%%",
	     isnan(part) ? 0 : (int)rint(100 * part));
}

static void put_bar(FILE *out, const char *colour, int64_t ns, int64_t whole_ns)
{
	html(out,
	     "<td class=\"wide\"><svg class=\"bar\"><rect class=\"%m\" height=\"100%%\" width=\"%f%%\"/></svg>\n",
	     colour, 100.0 * (double)ns / (double)most(1, whole_ns));
}

static void put_main_loops(FILE *out, const struct analysis *analysis)
{
	const struct model *model = &analysis->model;

	for (uint32_t rank = 1; rank < model->ranks.count; rank = model_step_end(model, rank)) {
		AUTO_FREE char *words = summary_loop_words(analysis, rank);

		if (words)
			html(out, "<p>%s.</p>", words);
	}
}

static void put_efficiency(FILE *out, const struct analysis *analysis)
{
	if (!analysis->efficiency.count)
		return;
	html(out,
	     "<section id=\"efficiency\"><h2>Efficiency</h2><p class=\"hint\">Parallel efficiency is the share of "
	     "the ranks' time outside MPI. It is load balance × communication, and communication is "
	     "serialisation × transfer.</p><table><tr><th>step<th>program<th class=\"number\">ranks"
	     "<th class=\"number\">runtime<th class=\"number\">parallel<th class=\"number\">load balance"
	     "<th class=\"number\">communi&shy;cation<th class=\"number\">seriali&shy;sation<th class=\"number\">transfer\n");
	vector_for_each(row, &analysis->efficiency) {
		const double parts[] = {row->parallel, row->load_balance, row->communication,
					row->serialisation, row->transfer};

		html(out,
		     "<tr><td>%i<td class=\"program\">%s<td class=\"number\">%n<td class=\"number\">%t",
		     row->step, row->program ?: "(all)", row->ranks, row->runtime_ns);
		for (size_t index = 0; index < COUNT_OF(parts); index++)
			put_share(out, parts[index]);
	}
	html(out, "</table></section>\n");
}

static void put_couplings(FILE *out, const struct analysis *analysis)
{
	int64_t longest_ns = 0;

	if (!analysis->couplings.count)
		return;
	vector_for_each(coupling, &analysis->couplings)
		longest_ns = most(longest_ns, coupling->wait_ns);
	html(out,
	     "<section id=\"coupling\"><h2>Waits between programs</h2><p class=\"hint\">Summed over ranks.</p>"
	     "<table><tr><th>program<th>waited for<th class=\"number\">time<th>\n");
	vector_for_each(coupling, &analysis->couplings) {
		html(out,
		     "<tr><td class=\"program\">%s<td class=\"program\">%s<td class=\"number\">%t",
		     coupling->program, coupling->cause_program, coupling->wait_ns);
		put_bar(out, "mpi", coupling->wait_ns, longest_ns);
	}
	html(out, "</table></section>\n");
}

static void put_path_row(FILE *out, const struct path_shares *path, int64_t ns, const char *source,
			 const char *name)
{
	html(out, "<tr><td class=\"name\" title=\"%s\">%s<td>%s<td class=\"number\">%t", name, name,
	     source, ns);
	put_share(out, (double)ns / (double)path->total_ns);
	put_bar(out, "accent", ns, path->total_ns);
}

static void put_path_rows(FILE *out, const struct model *model, const struct path_shares *path)
{
	size_t functions = 0;

	for (const struct path_share *share = path->names;
	     share < path->names + PATH_ROWS && path_share_matters(path, share->ns); share++) {
		AUTO_FREE char *name = path_share_words(model, share);

		put_path_row(out, path, share->ns, path_share_name(model, share).source, name);
	}
	vector_for_each(place, &path->functions.places) {
		if (functions == PATH_ROWS || !path_share_matters(path, place->ns) ||
		    !place_is_seen(place))
			break;

		AUTO_FREE char *words = frame_words(place->frame);

		if (!functions++)
			html(out, "<tr><th colspan=\"5\">Its functions, by samples:\n");
		put_path_row(out, path, least(place->ns, path->total_ns), doing_names[place->doing],
			     words);
	}
}

static void put_path(FILE *out, struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	struct path_shares path = path_shares_find(analysis);
	AUTO_FREE char *title = summary_path_words(model, &path);

	if (path.total_ns) {
		html(out,
		     "<section id=\"critical\"><h2>The critical path</h2><p class=\"hint\">The work that set the "
		     "length of the run.</p><p>%s.</p><table>\n",
		     title);
		put_path_rows(out, model, &path);
		html(out, "</table></section>\n");
	}
	profile_free(&path.functions);
}

static void put_gpus(FILE *out, sqlite3 *db)
{
	AUTO_FREE char *text = NULL;
	size_t size = 0;
	FILE *lines = must_have(open_memstream(&text, &size));

	gpu_totals_print(lines, db);
	fclose(lines);
	if (size)
		html(out,
		     "<section id=\"gpus\" class=\"across\"><h2>The GPUs' counters</h2><pre>%s</pre></section>\n",
		     text);
}

static void put_limits(FILE *out, const struct analysis *analysis)
{
	if (!analysis->findings.limits.count)
		return;
	html(out, "<section id=\"limits\"><h2>Limits of this analysis</h2><ul>");
	vector_for_each(limit, &analysis->findings.limits)
		html(out, "<li class=\"text\">%s", *limit);
	html(out, "</ul></section>\n");
}

int overview_store(sqlite3 *db, const char *schema, enum stored_part part,
		   void (*write)(FILE *out, void *context), void *context)
{
	AUTO_FREE char *markup = NULL;
	size_t size = 0;
	FILE *out = must_have(open_memstream(&markup, &size));

	write(out, context);
	fclose(out);
	return database_run(
		db,
		"CREATE TABLE IF NOT EXISTS %s.view_markup (part INTEGER PRIMARY KEY, markup);"
		"INSERT INTO view_markup VALUES (%d, %Q)",
		schema, part, markup);
}

int overview_put_stored(const struct overview *overview, enum stored_part part)
{
	if (overview->analysis.state != ANALYSIS_READY)
		return 0;

	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		overview->lanes->db, "SELECT markup FROM view_markup WHERE part = ?");
	int result = database_look_up(row, part);

	if (result > 0)
		fputs(database_text(row, 0), overview->out);
	return result < 0 ? -1 : 0;
}

static void write_loops(FILE *out, void *analysis)
{
	put_main_loops(out, analysis);
}

static void write_answers(FILE *out, void *analysis)
{
	put_efficiency(out, analysis);
	put_couplings(out, analysis);
	put_path(out, analysis);
	put_gpus(out, ((struct analysis *)analysis)->model.db);
	put_limits(out, analysis);
}

int overview_store_answers(struct analysis *analysis, const char *schema)
{
	sqlite3 *db = analysis->model.db;

	return overview_store(db, schema, STORED_LOOPS, write_loops, analysis)
		       ?: overview_store(db, schema, STORED_ANSWERS, write_answers, analysis);
}
