/* The routes about the report as a whole. */
#include "viewer/routes/routes.h"

#include "base/failure.h"
#include "base/progress.h"
#include "common/choice.h"
#include "display/figures/figure.h"

int route_opening(struct request *request)
{
	const struct glance *glance;
	bool is_indexed = viewer_is_indexed(request->viewer, &glance);
	int percent;
	const char *step = progress_now(&percent);

	fputs("{\"name\":", request->out);
	reply_text(request->out, base_name(request->viewer->cache.report));
	fprintf(request->out,
		",\"is_indexed\":%s,\"glance\":%s,\"step\":", is_indexed ? "true" : "false",
		!glance			 ? "null"
		: glance->is_upper_bound ? "\"upper-bound\""
					 : "\"exact\"");
	reply_text(request->out, is_indexed ? "" : step);
	fprintf(request->out, is_indexed || percent < 0 ? ",\"percent\":null}" : ",\"percent\":%d}",
		percent);
	return 0;
}

int route_glance(struct request *request)
{
	const struct glance *glance;

	viewer_is_indexed(request->viewer, &glance);
	if (!glance) {
		fail("there is no first picture; `figure` has the heat map");
		return request_not_found(request);
	}
	figure_glance(request->out, glance);
	return 0;
}

int route_figure(struct request *request)
{
	const struct figure_kind *kind = figure_kind_named(request_text(request, "figure"));
	struct figure figure = {
		.out = request->out, .layout = request->layout, .lanes = &request->session->lanes};
	struct window window;

	if (!kind)
		return request_is_bad(request);
	if (request_window(request, &window) < 0 ||
	    request_list(request, "rank_ids", &figure.rank_ids) < 0 ||
	    (kind->needs_analysis && request_needs_analysis(request) < 0))
		return -1;
	figure.time = (struct span){window.from, window.to};
	return kind->draw(&figure);
}

static void put_analysis_state(FILE *out, enum analysis_state state)
{
	static const char *const words[] = {"unasked", "running", "ready", "failed"};

	fprintf(out, "\"analysis\":\"%s\"", words[state]);
}

static int put_sources(FILE *out, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db, "SELECT DISTINCT source FROM view_calls JOIN names USING (name_id) ORDER BY 1");
	bool has_items = false;
	int result;

	fputs("\"sources\":[", out);
	while ((result = database_step(row)) > 0) {
		reply_comma(out, &has_items);
		reply_text(out, database_text(row, 0));
	}
	fputs("],", out);
	return result;
}

int route_report(struct request *request)
{
	static const char *const parts[][2] = {
		{"families", "SELECT DISTINCT source, family FROM names"
			     " WHERE name_id IN (SELECT name_id FROM view_calls) ORDER BY 1, 2"},
		{"ranks",
		 "SELECT rank_id, step, rank, program, host, start, end, recorded_ns FROM view_ranks"},
		{"tracks",
		 "SELECT track_id, rank_id, pid, program, kind, name, unit, is_of_host, length,"
		 " rows, hidden, track_id IN view_sampled AS has_samples FROM view_tracks"},
		{"losses", "SELECT rank_id, code, message, lost, d.start, d.end FROM diagnostics d"
			   " LEFT JOIN view_ranks USING (step, rank)"
			   " WHERE d.start IS NOT NULL AND (lost OR code IN"
			   " ('events-dropped', 'cut-short', 'still-running', 'duration'))"},
	};
	const struct layout *layout = request->layout;
	sqlite3 *db = request->session->db;
	FILE *out = request->out;
	int64_t has_samples;

	if (database_integer(db, &has_samples, "SELECT EXISTS (SELECT 1 FROM samples)") < 0)
		return -1;
	fputs("{\"name\":", out);
	reply_text(out, base_name(request->viewer->cache.report));
	fprintf(out, ",\"start\":%lld,\"end\":%lld,\"events\":%lld,\"has_samples\":%s,",
		(long long)layout->start, (long long)layout->end, (long long)layout->events,
		has_samples ? "true" : "false");
	fputs("\"totals_notice\":", out);
	reply_text(out, layout->totals_notice ?: "");
	putc(',', out);
	if (put_sources(out, db) < 0)
		return -1;
	put_analysis_state(out, request->analysis.state);
	for (size_t index = 0; index < COUNT_OF(parts); index++) {
		fprintf(out, ",\"%s\":", parts[index][0]);
		if (reply_rows(out, database_prepare(db, "%s", parts[index][1])) < 0)
			return -1;
	}
	putc('}', out);
	return 0;
}

int route_overview(struct request *request)
{
	return overview_write(&(struct overview){.out = request->out,
						 .layout = request->layout,
						 .lanes = &request->session->lanes,
						 .excerpt = WHOLE_REPORT,
						 .analysis = request->analysis,
						 .has_timeline = true});
}

int route_analyze(struct request *request)
{
	viewer_start_analysis(request->viewer);
	putc('{', request->out);
	put_analysis_state(request->out, request->analysis.state == ANALYSIS_UNASKED
						 ? ANALYSIS_RUNNING
						 : request->analysis.state);
	putc('}', request->out);
	return 0;
}
