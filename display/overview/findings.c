/* The overview's list of findings. In the viewer, each leads to its place and to its evidence. */
#include <ctype.h>

#include "analysis/summary.h"
#include "base/failure.h"
#include "common/record.h"
#include "display/overview/overview.h"
#include "model/connection.h"

enum {
	/* An event in the analysis's model, with its share of the waits and the path. */
	ANALYSIS_BYTES_AN_EVENT = 100,
	EVIDENCE_ROWS = 10,
};

enum finding_column {
	KIND,
	COST,
	TEXT,
	ADVICE,
	QUERY,
	START,
	END,
	EVENT_ID,
	STEP,
	RANKS,
	CAUSE_RANKS,
	IS_FAULT,
	GAIN,
};

int overview_store_findings(const struct analysis *analysis, const char *schema)
{
	sqlite3 *db = analysis->model.db;
	int result = database_run(
		db,
		"CREATE TABLE %s.view_findings AS SELECT *, 0 AS is_fault, '' AS gain FROM findings",
		schema);

	vector_for_each(finding, &analysis->findings.list) {
		AUTO_FREE char *gain = summary_gain_words(finding);

		result =
			result
				?: database_run(
					   db,
					   "UPDATE view_findings SET is_fault = %d, gain = %Q WHERE rowid = %d",
					   finding->is_fault, gain,
					   (int)(finding - analysis->findings.list.items) + 1);
	}
	return result;
}

static void put_in_address(FILE *out, const char *text)
{
	for (; *text; text++)
		fprintf(out, isalnum((unsigned char)*text) ? "%c" : "%%%02X", (unsigned char)*text);
}

/* The first number of a JSON array. */
static void reveal_first_rank(FILE *out, sqlite3_stmt *row, int column)
{
	const char *ranks = database_text(row, column);

	ranks += strspn(ranks, "[ ");
	if (isdigit((unsigned char)*ranks))
		html(out, "&amp;reveal=%i.%i", (int64_t)sqlite3_column_int64(row, STEP),
		     (int64_t)strtoll(ranks, NULL, 10));
}

static void put_links(FILE *out, sqlite3_stmt *row)
{
	int64_t start = database_nullable(row, START);
	int64_t end = database_nullable(row, END);
	int64_t event_id = database_nullable(row, EVENT_ID);

	html(out, "<p class=\"links\">");
	if (start != RECORD_NULL || event_id != RECORD_NULL) {
		html(out, "<a class=\"jump\" href=\"#tab=timeline");
		if (start != RECORD_NULL && end > start)
			html(out, "&amp;from=%i&amp;to=%i", start - (end - start) / 2,
			     end + (end - start) / 2);
		if (event_id != RECORD_NULL)
			html(out, "&amp;event=%i", event_id);
		reveal_first_rank(out, row, CAUSE_RANKS);
		reveal_first_rank(out, row, RANKS);
		html(out, "\">Show on the timeline</a> ");
	}
	html(out, "<a class=\"evidence\" href=\"#tab=sql&amp;sql=");
	put_in_address(out, database_text(row, QUERY));
	html(out, "\">Show the evidence</a></p>");
}

static void put_evidence_row(FILE *out, sqlite3_stmt *row)
{
	html(out, "<tr>");
	for (int column = 0; column < sqlite3_column_count(row); column++)
		html(out,
		     sqlite3_column_type(row, column) == SQLITE_TEXT ? "<td class=\"text\">%s"
								     : "<td>%s",
		     database_text(row, column));
	html(out, "\n");
}

/* A file has no server to ask, so it holds the first rows itself. */
static void put_evidence(FILE *out, sqlite3 *db, const char *query)
{
	AUTO_FINALIZE sqlite3_stmt *row = NULL;
	int rows = 0;

	html(out,
	     "<details class=\"evidence\"><summary>The evidence</summary><pre>%s</pre><table><tr>",
	     query);

	int result = query_next(db, &query, &row);

	for (int column = 0; column < sqlite3_column_count(row); column++)
		html(out, "<th>%s", sqlite3_column_name(row, column));
	while (result > 0 && (result = database_step(row)) > 0 && rows++ < EVIDENCE_ROWS)
		put_evidence_row(out, row);
	html(out, "</table>");
	if (result < 0)
		html(out, "<p class=\"text\">%s</p>", failure_message());
	else if (result > 0)
		html(out, "<p class=\"hint\">These are the first %d rows.</p>", EVIDENCE_ROWS);
	html(out, "</details>");
}

static void put_finding(const struct overview *overview, sqlite3_stmt *row)
{
	FILE *out = overview->out;
	int64_t cost_ns = sqlite3_column_int64(row, COST);

	html(out, "<li%m><p class=\"verdict\"><span class=\"tag\">%s</span>",
	     sqlite3_column_int(row, IS_FAULT) ? " class=\"grave\"" : "", database_text(row, KIND));
	if (cost_ns)
		html(out, " <b>%t</b>", cost_ns);
	html(out, "</p><div><p class=\"text\">%s</p>", database_text(row, TEXT));
	if (*database_text(row, GAIN))
		html(out, "<p class=\"gain\">%s</p>", database_text(row, GAIN));
	html(out, "<p class=\"text hint\">%s</p>", database_text(row, ADVICE));
	if (overview->has_timeline)
		put_links(out, row);
	else
		put_evidence(out, overview->lanes->db, database_text(row, QUERY));
	html(out, "</div></li>\n");
}

static int put_findings(const struct overview *overview)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		overview->lanes->db,
		"SELECT kind, cost_ns, text, advice, query, start, end, event_id,"
		" step, ranks, cause_ranks, is_fault, gain FROM view_findings ORDER BY number");
	int rows = 0;
	int result;

	html(overview->out, "<ol>\n");
	for (; (result = database_step(row)) > 0; rows++)
		put_finding(overview, row);
	html(overview->out, "</ol>");
	if (!rows)
		html(overview->out,
		     overview->layout->totals_notice
			     ? "<p>None, but waits are looked for only where events were kept.</p>"
			     : "<p>Nothing stands out.</p>");
	return result;
}

int overview_findings(const struct overview *overview)
{
	FILE *out = overview->out;
	int result = 0;

	html(out, "<section id=\"findings\" class=\"across\"><h2>Findings</h2>");
	switch (overview->analysis.state) {
	case ANALYSIS_UNASKED:
		html(out,
		     "<p>Analysing this report takes up to about %b of memory on the host that serves it. "
		     "<button id=\"analyze\">Analyse</button></p>",
		     overview->layout->events * ANALYSIS_BYTES_AN_EVENT);
		break;
	case ANALYSIS_RUNNING:
		html(out, "<p id=\"analysing\">Analysing… The rest can be used meanwhile.</p>");
		break;
	case ANALYSIS_FAILED:
		html(out, "<p class=\"text\">The analysis failed: %s</p>",
		     overview->analysis.failure);
		break;
	case ANALYSIS_READY:
		result = put_findings(overview);
		break;
	}
	html(out, "</section>\n");
	return result;
}
