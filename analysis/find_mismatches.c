/* Ranks that disagree on an operation of NCCL's, which does not notice: the job hangs, or goes on
 * with wrong data. What most ranks called is taken to be right; of equally many, what has more
 * often followed the same operation before. */
#include <string.h>

#include "analysis/finders.h"
#include "analysis/progress.h"
#include "base/words.h"

enum {
	MAX_MISMATCHES = 10,
	MAX_VERSIONS_TOLD = 4,
};

/* The versions of one operation, the likeliest first, each with what usually follows it. */
static const char versions_sql[] =
	"WITH calls AS (SELECT event_id, process_id, start, name || ' of ' || count || ' '"
	"    || ifnull(datatype, 'elements') || ifnull(' (' || reduction || ')', '')"
	"    || ifnull(CASE operation WHEN 'send' THEN ' to ' WHEN 'receive' THEN ' from '"
	"              ELSE ' with root ' END || peer, '') AS what"
	"  FROM nccl_operations WHERE comm_id = ?1),"
	"paired AS (SELECT *, lag(what) OVER (PARTITION BY process_id ORDER BY start) AS before"
	"  FROM calls),"
	"counted AS (SELECT *, row_number() OVER (PARTITION BY process_id, what, before ORDER BY start)"
	"  AS precedents FROM paired) "
	"SELECT what, group_concat(event_id), count(*), sum(precedents), (SELECT what FROM counted"
	"  WHERE before = c.what ORDER BY precedents DESC LIMIT 1) "
	"FROM nccl_mismatches m JOIN counted c USING (event_id) WHERE m.comm_id = ?1 "
	"GROUP BY what ORDER BY 3 DESC, 4 DESC, min(rank)";

struct version {
	char *words; /* "rank 1 called ncclAllReduce of 5 int8 (sum) at a.py:7" */
	rank_set ranks;
	uint32_t call; /* one of them that has a call path, if any has */
	int64_t precedents;
	char *what;
	char *usual_next;
};

typedef VECTOR(struct version) version_list;

/* Adds its ranks to the finding, with the time for which they have been stuck. */
static struct version read_version(const struct findings *findings, sqlite3_stmt *row,
				   struct finding *finding, int64_t patience_ns)
{
	const struct model *model = findings->model;
	struct version version = {.precedents = sqlite3_column_int64(row, 3),
				  .what = copy_text(database_text(row, 0)),
				  .usual_next = copy_text(database_text(row, 4))};
	bool has_caller = false;

	for (const char *next = database_text(row, 1); *next;
	     next += strcspn(next, ","), next += *next == ',') {
		uint32_t call = model_event(model, strtoll(next, NULL, 10));
		const struct rank *rank = &model->ranks.items[model_thread(model, call)->rank];
		int64_t held_ns = progress_held_by_device_ns(model, model->events[call].thread);

		if (!has_caller)
			has_caller = findings_caller(findings, version.call = call);
		rank_set_add(&version.ranks, rank->number);
		rank_set_add(&finding->ranks, rank->number);
		finding->step = rank->step;
		finding->cost_ns += held_ns >= patience_ns ? held_ns : 0;
	}

	AUTO_FREE char *who = findings_who(findings, finding->step, &version.ranks);
	AUTO_FREE char *site = findings_site(findings, version.call);

	version.words = format_text("%s called %s%s", who, database_text(row, 0), site);
	return version;
}

/* Returns whether the second version is what follows the first, as if that had been left out. The
 * place is then that of the first. */
static bool blame(const struct findings *findings, const version_list *versions,
		  struct finding *finding)
{
	const struct version *first = versions->items;
	bool is_tie = first[0].ranks.count == first[1].ranks.count &&
		      first[0].precedents == first[1].precedents;
	bool has_skipped = !is_tie && strcmp(first->usual_next, first[1].what) == 0;
	const struct stack_frame *caller = findings_caller(findings, first[!has_skipped].call);

	vector_for_each(version, versions)
		vector_for_each(rank, &version->ranks)
			if (version != first || is_tie)
				rank_set_add(&finding->cause_ranks, *rank);
	if (caller && !is_tie)
		finding_take_place(finding, caller, caller->line);
	return has_skipped;
}

static void tell(struct findings *findings, sqlite3_stmt *mismatch, const version_list *versions,
		 struct finding *finding)
{
	bool has_skipped = blame(findings, versions, finding);
	const struct version *odd = versions->items + 1;
	const struct event *call = &findings->model->events[odd->call];
	AUTO_FREE char *calls = copy_text(odd->words);
	AUTO_FREE char *outcome =
		finding->cost_ns
			? format_text("The job hung, for %s summed over the ranks.",
				      words_duration(finding->cost_ns).text)
			: copy_text("NCCL does not check that, so the results may be wrong.");

	vector_for_each(version, versions) {
		if (version == odd || version - versions->items >= MAX_VERSIONS_TOLD)
			continue;

		AUTO_FREE char *before = calls;

		calls = format_text("%s; %s", before, version->words);
	}
	finding->kind = copy_text(finding->cost_ns ? "deadlock" : "mismatch");
	finding->is_fault = true;
	finding->worst = (struct span){call->start, call->end};
	finding->event_id = model_event_id(findings->model, odd->call);
	finding->text = format_text(
		"The ranks differ in the %s of NCCL's %s number %s: %s.%s %s",
		database_text(mismatch, 1), database_text(mismatch, 2), database_text(mismatch, 3),
		calls,
		has_skipped ? " The odd rank made its next call, as if it had left this one out."
			    : "",
		outcome);
	finding->advice = copy_text(
		"Give all members the same calls, sizes and types. If a rank leaves a call out, as in a "
		"branch or with a shorter data set, its next one meets the wrong partner.");
	finding->query =
		copy_text("SELECT step, rank, name, count, datatype, reduction, peer, comm_id, "
			  "sequence FROM nccl_mismatches ORDER BY comm_id, rank");
	findings_add(findings, finding);
}

int find_mismatches(struct findings *findings, int64_t patience_ns)
{
	if (!findings->model->names->has_role[ROLE_DEVICE_TRANSFER])
		return 0;

	sqlite3 *db = findings->model->db;
	AUTO_FINALIZE sqlite3_stmt *mismatch = database_prepare(
		db,
		"SELECT comm_id, difference, CASE WHEN operation = 'collective' THEN operation ELSE 'message' END, sequence "
		"FROM nccl_mismatches GROUP BY comm_id ORDER BY min(start) LIMIT %d",
		MAX_MISMATCHES);
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(db, "%s", versions_sql);
	int result;

	while ((result = database_step(mismatch)) > 0) {
		struct finding finding = {0};
		version_list versions = {0};

		for (result = database_look_up(row, sqlite3_column_int64(mismatch, 0)); result > 0;
		     result = database_step(row))
			*vector_push(&versions) =
				read_version(findings, row, &finding, patience_ns);
		if (versions.count > 1)
			tell(findings, mismatch, &versions, &finding);
		vector_for_each(version, &versions) {
			free(version->words);
			free(version->what);
			free(version->usual_next);
			free(version->ranks.items);
		}
		free(versions.items);
		finding_free(&finding);
		if (result < 0)
			break;
	}
	return result;
}
