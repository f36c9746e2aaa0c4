/* The overview's frame, and its sections that are plain tables. */
#include "display/overview/overview.h"

#include "analysis/tables.h"
#include "display/index/loops.h"
#include "display/index/summed.h"

enum {
	TOP_NAMES = 12,
	TOP_STANDBY_NAMES = 3,
	SHOWN_NAME_LENGTH = 200,
	SHOWN_PROGRAMS = 8,
	SHOWN_HOSTS = 4,
	SHOWN_COMMAND_LENGTH = 500,
};

static int64_t integer(sqlite3_stmt *row, int column)
{
	return sqlite3_column_int64(row, column);
}

static void put_fact(FILE *out, int64_t count, const char *noun)
{
	html(out, "<li><b>%n</b> %m%m</li>", count, noun, count == 1 ? "" : "s");
}

static int put_programs(const struct overview *overview)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		overview->lanes->db,
		"SELECT program, count(*) FROM view_ranks GROUP BY 1 ORDER BY min(rank_id)");
	int result;

	for (int shown = 0; (result = database_step(row)) > 0 && shown <= SHOWN_PROGRAMS; shown++)
		if (shown == SHOWN_PROGRAMS)
			html(overview->out, "<li>…</li>");
		else
			html(overview->out, "<li><b>%s</b> × %n</li>", database_text(row, 0),
			     integer(row, 1));
	return result;
}

/* When, where and what: a page that is passed on must say which run it is of. */
static int put_origin(const struct overview *overview)
{
	sqlite3 *db = overview->lanes->db;
	AUTO_FINALIZE sqlite3_stmt *run = database_prepare(
		db,
		"SELECT ifnull(strftime(' on %%Y-%%m-%%d at %%H:%%M:%%S UTC',"
		" nullif(start_utc_ns, 0) / 1000000000, 'unixepoch'), ''), version,"
		" (SELECT group_concat(host, ', ') FROM (SELECT DISTINCT host FROM view_ranks LIMIT %d)),"
		" (SELECT count(DISTINCT host) - %d FROM view_ranks) FROM run",
		SHOWN_HOSTS, SHOWN_HOSTS);
	AUTO_FINALIZE sqlite3_stmt *command = database_prepare(
		db,
		"SELECT substr(command, 1, %d), min(process_id) FROM processes WHERE command != ''"
		" AND program IN (SELECT program FROM view_ranks) GROUP BY program ORDER BY 2 LIMIT %d",
		SHOWN_COMMAND_LENGTH, SHOWN_PROGRAMS);
	FILE *out = overview->out;
	int result = database_step(run);

	html(out, "<div id=\"origin\" class=\"across hint\">");
	if (result > 0) {
		html(out, "Recorded%s by trace %s, on %s", database_text(run, 0),
		     database_text(run, 1), database_text(run, 2));
		html(out, integer(run, 3) > 0 ? " and %n more." : ".", integer(run, 3));
	}
	while (result >= 0 && (result = database_step(command)) > 0)
		html(out, "<pre>%s</pre>", database_text(command, 0));
	html(out, "</div>\n");
	return result;
}

static int put_summary(const struct overview *overview)
{
	const struct excerpt *excerpt = &overview->excerpt;
	const struct layout *layout = overview->layout;
	FILE *out = overview->out;
	int64_t hosts;

	if (database_integer(overview->lanes->db, &hosts,
			     "SELECT count(DISTINCT host) FROM view_ranks") < 0)
		return -1;
	html(out, "<ul class=\"facts\"><li><b>%t</b> long</li>", layout->end);
	put_fact(out, (int64_t)layout->ranks.count, "rank");
	put_fact(out, hosts, "host");
	if (!layout->totals_notice)
		put_fact(out, layout->events, "event");
	if (put_programs(overview) < 0)
		return -1;
	html(out, "</ul>\n");
	if (put_origin(overview) < 0)
		return -1;
	if (layout->totals_notice)
		html(out, "<p class=\"hint across\">%s</p>\n", layout->totals_notice);
	if (*excerpt->ranks)
		html(out,
		     "<p class=\"hint across\">Only ranks %s are shown. The analysis is of all ranks.</p>\n",
		     excerpt->ranks);
	if (excerpt->from > INT64_MIN || excerpt->to < INT64_MAX)
		html(out,
		     "<p class=\"hint across\">Times and messages are those from %t to %t. The analysis and "
		     "diagnostics are of the whole run.</p>\n",
		     excerpt->from > 0 ? excerpt->from : 0,
		     excerpt->to < layout->end ? excerpt->to : layout->end);
	return 0;
}

/* With a `longest_ns` of 0, the row has no bar. */
static int put_name_row(FILE *out, sqlite3_stmt *name, const struct name_total *total,
			int64_t longest_ns)
{
	int result = database_look_up(name, llabs(total->name_id));
	const char *text = result > 0 ? database_text(name, 0) : OTHER_NAMES;

	if (result < 0)
		return -1;
	html(out,
	     "<tr><td class=\"name\" title=\"%s\">%s<td>%s<td class=\"number\">%n"
	     "<td class=\"number\">%t<td><svg class=\"bar\"><rect class=\"%s\" height=\"100%%\" "
	     "width=\"%f%%\"/></svg>\n",
	     text, text, result ? database_text(name, 1) : "", total->calls, total->total_ns,
	     result ? database_text(name, 2) : "",
	     longest_ns ? 100.0 * (double)total->total_ns / (double)longest_ns : 0);
	return 0;
}

static int put_name_rows(const struct overview *overview, const struct name_totals *totals)
{
	AUTO_FINALIZE sqlite3_stmt *name = database_prepare(
		overview->lanes->db,
		"SELECT substr(name, 1, %d), source, family FROM names WHERE name_id = ?",
		SHOWN_NAME_LENGTH);
	size_t working =
		COUNT_LEADING(index, totals->names.count, totals->names.items[index].name_id >= 0);

	for (size_t index = 0; index < working && index < TOP_NAMES; index++)
		if (put_name_row(overview->out, name, &totals->names.items[index],
				 totals->names.items->total_ns) < 0)
			return -1;
	if (working < totals->names.count)
		html(overview->out, "<tr><th colspan=\"5\">Idle threads beside the work:\n");
	for (size_t index = working;
	     index < totals->names.count && index < working + TOP_STANDBY_NAMES; index++)
		if (put_name_row(overview->out, name, &totals->names.items[index], 0) < 0)
			return -1;
	return 0;
}

static int put_top_names(const struct overview *overview)
{
	struct sums_question question = {overview->excerpt.from, overview->excerpt.to, "",
					 .sets_standby_apart = true};
	struct name_totals totals = {0};
	int result = overview->layout->totals_notice
			     ? summed_by_name(overview->layout, overview->lanes, question, &totals)
			     : sums_by_name(overview->layout, overview->lanes, &question, &totals);

	if (result == 0 && totals.names.count) {
		html(overview->out,
		     "<section id=\"names\"><h2>Longest calls, ranges and kernels</h2>"
		     "<p class=\"hint\">Summed over all ranks, with what is nested in them.</p>"
		     "<table><tr><th>name<th>source<th class=\"number\">calls"
		     "<th class=\"number\">time<th class=\"wide\">\n");
		result = put_name_rows(overview, &totals);
		html(overview->out, "</table></section>\n");
	}
	name_totals_clear(&totals);
	return result;
}

static int put_clocks(const struct overview *overview)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		overview->lanes->db, "SELECT count(*), max(error_ns), count(error_ns) FROM clocks");

	if (database_step(row) < 0)
		return -1;
	if (integer(row, 0) > 1 && integer(row, 2) == integer(row, 0))
		html(overview->out,
		     "<p class=\"hint\">The hosts' clocks are placed to within %t.</p>",
		     integer(row, 1));
	else if (integer(row, 0) > 1)
		html(overview->out,
		     "<p class=\"hint\">The error of some hosts' clocks is not known.</p>");
	return 0;
}

static void put_diagnostic(FILE *out, sqlite3_stmt *row)
{
	html(out, "<tr><td><span class=\"tag %s\">%s</span><td class=\"ranks\">",
	     database_text(row, 0), database_text(row, 0));
	if (integer(row, 2) == 1)
		html(out, "rank %i", integer(row, 3));
	else if (integer(row, 2))
		html(out, "%n ranks", integer(row, 2));
	html(out, "<td class=\"text\">%s", database_text(row, 1));
	if (integer(row, 5) > 1)
		html(out, " <span class=\"hint\">(and %n more of this kind)</span>",
		     integer(row, 5) - 1);
	if (integer(row, 4))
		html(out, " <b>%n lost in all.</b>", integer(row, 4));
	html(out, "\n");
}

static int put_diagnostics(const struct overview *overview)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		overview->lanes->db,
		"SELECT severity, min(message), count(DISTINCT rank), min(rank), sum(lost),"
		" count(DISTINCT message) FROM diagnostics d"
		" WHERE %d OR rank IS NULL OR rank IN (SELECT rank FROM view_ranks)"
		" GROUP BY severity, code ORDER BY severity = 'info', severity, code",
		!*overview->excerpt.ranks);
	FILE *out = overview->out;
	int rows = 0;
	int result;

	html(out, "<section id=\"diagnostics\"><h2>Notes from the tracer</h2><table>\n");
	for (; (result = database_step(row)) > 0; rows++)
		put_diagnostic(out, row);
	html(out, "</table>%m", rows ? "" : "<p>Nothing was lost.</p>");
	if (result == 0)
		result = put_clocks(overview);
	html(out, "</section>\n");
	return result;
}

static int put_answers(const struct overview *overview)
{
	return overview_put_stored(overview, STORED_PREDICTIONS)
		       ?: overview_put_stored(overview, STORED_ANSWERS);
}

/* A prediction loads the run anew, so the analysis is let go first. */
int overview_analyse(sqlite3 *db, const char *schema, const char *report,
		     int (*more)(struct analysis *analysis, const char *schema))
{
	struct analysis analysis;
	bool is_stored =
		analysis_begin(&analysis, &(struct reading){.db = db}, NULL) == 0 &&
		database_run(db, "SAVEPOINT storing") == 0 &&
		tables_make_from(&analysis, module_named(analysis_tables, "findings")) == 0 &&
		overview_store_findings(&analysis, schema) == 0 &&
		overview_store_answers(&analysis, schema) == 0 &&
		loops_build(&analysis, schema) == 0 && (!more || more(&analysis, schema) == 0);

	analysis_end(&analysis);
	if (!is_stored || overview_store_predictions(db, schema, report) < 0)
		return -1;
	return database_run(db, "RELEASE storing");
}

int overview_write(const struct overview *overview)
{
	static int (*const sections[])(const struct overview *) = {
		put_summary,	     overview_findings, overview_time_split, overview_matrix,
		overview_iterations, put_answers,	put_top_names,	     put_diagnostics};

	html(overview->out, "<article class=\"overview\">\n");
	for (size_t index = 0; index < COUNT_OF(sections); index++)
		if (sections[index](overview) < 0)
			return -1;
	html(overview->out, "</article>\n");
	return 0;
}
