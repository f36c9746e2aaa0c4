#include "report/merge/absences.h"

#include <fnmatch.h>
#include <string.h>

#include "base/files.h"
#include "base/rank_list.h"
#include "common/choice.h"
#include "report/store/database.h"
#include "report/store/run_folder.h"

enum {
	MAX_RANKS = 1 << 26,
	MAX_NAMES_SHOWN = 40,
};

/* The outermost command comes after the last launch, and has the run's own plan. */
static void read_plan_of_step(const char *folder, int64_t step, struct plan *plan)
{
	AUTO_FREE char *steps = format_text("%s" RUN_STEP "%lld", folder ?: "", (long long)step);
	AUTO_FREE char *runs = format_text("%s" RUN_PLAN, folder ?: "");

	if (!folder || plan_read(path_exists(steps) ? steps : runs, plan) < 0)
		*plan = (struct plan){0};
}

static int diagnose_step(sqlite3 *db, int64_t step, int64_t size, bool all_traced,
			 const char *advice)
{
	AUTO_FREE bool *missing = allocate((size_t)size, sizeof(*missing));
	AUTO_FINALIZE sqlite3_stmt *present = database_prepare(
		db,
		"SELECT DISTINCT rank FROM _processes WHERE step = %lld AND rank BETWEEN 0 AND %lld",
		(long long)step, (long long)size - 1);
	struct diagnostic diagnostic =
		DIAGNOSTIC(all_traced ? SEVERITY_WARNING : SEVERITY_INFO, "missing-ranks");
	int64_t count = size;
	int result;

	memset(missing, true, (size_t)size * sizeof(*missing));
	for (; (result = database_step(present)) > 0; count--)
		missing[sqlite3_column_int64(present, 0)] = false;
	if (result < 0 || !count)
		return result;

	AUTO_FREE char *list = rank_list_format(missing, (size_t)size);

	diagnostic.step = step;
	return diagnose_merge(db, diagnostic,
			      "step %lld has %lld ranks, and the report lacks %s %s: %s",
			      (long long)step, (long long)size, count > 1 ? "ranks" : "rank", list,
			      !all_traced ? "not traced, or a file is missing"
			      : *advice	  ? advice
					  : "a file is missing, or the task was never traced");
}

/* For tasks that were found as they started, of a launcher that did not say how many it has. */
static int diagnose_uncounted(sqlite3 *db, int64_t step, const char *advice)
{
	struct diagnostic diagnostic = DIAGNOSTIC(SEVERITY_WARNING, "missing-ranks");

	diagnostic.step = step;
	return diagnose_merge(
		db, diagnostic,
		"step %lld may lack ranks, since its launcher does not say how many it has: %s",
		(long long)step, advice);
}

static int diagnose_missing_ranks(sqlite3 *db, const char *folder)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db,
		"SELECT t.step, max(ifnull(max(t.task_count), 0), ifnull(max(p.world_size), 0)), "
		"       min(t.all_traced) "
		"FROM _processes p JOIN _tasks t USING (task_id) GROUP BY t.step");
	struct plan plan;
	int result;

	while ((result = database_step(row)) > 0) {
		int64_t step = sqlite3_column_int64(row, 0);
		int64_t size = sqlite3_column_int64(row, 1);
		bool all_traced = sqlite3_column_int(row, 2);

		read_plan_of_step(folder, step, &plan);
		if (size > 0 && size <= MAX_RANKS)
			result = diagnose_step(db, step, size, all_traced, plan.advice);
		else if (all_traced && plan.launch[0] && plan.advice[0])
			result = diagnose_uncounted(db, step, plan.advice);
		if (result < 0)
			break;
	}
	return result;
}

/* A launch none of whose tasks was seen. For the outermost command any launch or MPI rank will do.
 */
static int diagnose_missing_launches(sqlite3 *db, const char *folder)
{
	int steps = run_folder_step_count(folder);
	struct plan plan;

	for (int step = 0; step < (steps ?: 1); step++) {
		struct diagnostic diagnostic = DIAGNOSTIC(SEVERITY_WARNING, "missing-ranks");
		int64_t has_ranks = 0;

		read_plan_of_step(folder, step, &plan);
		if (!plan.expects_tasks)
			continue;
		diagnostic.step = step;
		if (database_integer(
			    db, &has_ranks,
			    steps ? "SELECT EXISTS (SELECT 1 FROM _tasks WHERE step = %d)"
				  : "SELECT EXISTS (SELECT 1 FROM _processes WHERE step = %d AND world_size)",
			    step) < 0)
			return -1;
		if (!has_ranks && diagnose_merge(db, diagnostic, "no rank of step %d was seen: %s",
						 step, plan.advice) < 0)
			return -1;
	}
	return 0;
}

static int diagnose_pattern(sqlite3 *db, const char *glob, const text_list *seen)
{
	vector_for_each(name, seen)
		if (fnmatch(glob, *name, 0) == 0)
			return 0;

	sqlite3_str *names = sqlite3_str_new(db);

	for (size_t index = 0; index < seen->count && index < MAX_NAMES_SHOWN; index++)
		sqlite3_str_appendf(names, "%s%s", index ? ", " : "", seen->items[index]);
	sqlite3_str_appendall(names, seen->count > MAX_NAMES_SHOWN ? ", ..." : "");

	int result = diagnose_merge(db, DIAGNOSTIC(SEVERITY_WARNING, "select-unmatched"),
				    "--select '%s' matched no program; the names seen were: %s",
				    glob, seen->count ? sqlite3_str_value(names) : "none");

	sqlite3_free(sqlite3_str_finish(names));
	return result;
}

static int diagnose_selection(sqlite3 *db, const char *folder, const struct settings *settings)
{
	AUTO_FREE char *seen_folder = format_text("%s" RUN_SEEN, folder);
	text_list seen = list_folder(seen_folder);
	struct choice_rule rule;
	int result = 0;

	for (const char *cursor = settings->choice; choice_next_rule(&cursor, &rule);)
		if (rule.glob[0])
			result |= diagnose_pattern(db, rule.glob, &seen);
	text_list_free(&seen);
	return result;
}

static int diagnose_emptiness(sqlite3 *db, const struct settings *settings)
{
	struct diagnostic diagnostic = DIAGNOSTIC(SEVERITY_WARNING, "nothing-traced");
	int64_t is_explained;

	if (database_integer(db, &is_explained,
			     "SELECT EXISTS (SELECT 1 FROM _processes) OR "
			     "EXISTS (SELECT 1 FROM _diagnostics WHERE severity != 'info') OR "
			     "EXISTS (SELECT 1 FROM _merge_diagnostics WHERE severity != 'info')") <
	    0)
		return -1;
	if (is_explained)
		return 0;
	if (settings->ranks[0])
		return diagnose_merge(db, diagnostic,
				      "nothing was traced: no task of --ranks %s ran",
				      settings->ranks);
	return diagnose_merge(
		db, diagnostic,
		"nothing was traced: no task started, or none could reach the output's "
		"folder, which every host must share");
}

int diagnose_absences(sqlite3 *db, const char *folder)
{
	AUTO_FREE char *plan_path = folder ? format_text("%s" RUN_PLAN, folder) : NULL;
	struct plan plan;

	if (!plan_path || plan_read(plan_path, &plan) < 0)
		plan = (struct plan){0};
	if (diagnose_missing_ranks(db, folder) < 0 ||
	    (folder && diagnose_missing_launches(db, folder) < 0) ||
	    (folder && diagnose_selection(db, folder, &plan.settings) < 0))
		return -1;
	return diagnose_emptiness(db, &plan.settings);
}
