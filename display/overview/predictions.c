/* What `trace predict` says of the changes that need no choice of the user's. */
#include "analysis/predict/prediction.h"
#include "base/failure.h"
#include "display/overview/overview.h"

static const struct change {
	const char *words;
	const char *option;
	struct wishes wishes;
} changes[] = {
	{"With the work of each program's ranks balanced", "--balance", {.wants_balance = true}},
	{"With the best split of the ranks among the programs",
	 "--best-split",
	 {.wants_best_split = true}},
};

struct asking {
	const char *report;
	size_t change_count;
};

static void put_split(FILE *out, const struct split *split)
{
	const struct components *components = &split->subject->components;
	const char *lead =
		split_is_unchanged(split) ? "That is the split that it has: " : "That is ";

	for (size_t index = 1; index < components->list.count; index++) {
		if (components->list.items[index].launch != components->launch)
			continue;
		html(out, "%m%s × %n", lead, components->list.items[index].name,
		     (int64_t)split->ranks[index]);
		lead = ", ";
	}
	html(out, ".");
}

static void put_prediction(FILE *out, const struct change *change,
			   const struct prediction *prediction)
{
	int64_t measured_ns = prediction->run.subject.replay.measured_ns;
	double percent = 100 * (double)(prediction->predicted_ns - measured_ns) /
			 (double)most(1, measured_ns);

	html(out,
	     "<li><p>%m, the run would take <b>%t</b> in place of %t (%m%f%%; between %t and %t). ",
	     change->words, prediction->predicted_ns, measured_ns, percent > 0 ? "+" : "", percent,
	     prediction->low_ns, prediction->high_ns);
	if (prediction->split.subject)
		put_split(out, &prediction->split);
	html(out, "</p><details><summary>What <code>trace predict %m</code> assumes</summary><ul>",
	     change->option);
	vector_for_each(assumption, &prediction->assumptions)
		html(out, "<li class=\"text hint\">%s", *assumption);
	html(out, "</ul></details>\n");
}

/* Without the report's path, which is no business of a page that is passed on. */
static const char *reason_of_failure(const char *report)
{
	const char *path = strstr(failure_message(), report);

	return path ? path + strlen(report) + strspn(path + strlen(report), ": ")
		    : failure_message();
}

static void write_predictions(FILE *out, void *context)
{
	const struct asking *asking = context;
	AUTO_FREE char *last_reason = copy_text("");

	html(out, "<section id=\"predictions\"><h2>Predictions</h2><ol>");
	for (const struct change *change = changes; change < changes + asking->change_count;
	     change++) {
		struct prediction prediction;

		if (prediction_make(&prediction, asking->report, &change->wishes) == 0) {
			put_prediction(out, change, &prediction);
		} else if (strcmp(reason_of_failure(asking->report), last_reason) != 0) {
			free(last_reason);
			last_reason = copy_text(reason_of_failure(asking->report));
			html(out,
			     "<li><p class=\"text hint\"><code>trace predict %m</code> has no answer: %s.</p>\n",
			     change->option, last_reason);
		}
		prediction_free(&prediction);
	}
	html(out, "</ol></section>\n");
}

int overview_store_predictions(sqlite3 *db, const char *schema, const char *report)
{
	int64_t ranks;
	int64_t programs;

	if (database_integer(db, &ranks, "SELECT max(world_size) FROM processes") < 0 ||
	    database_integer(
		    db, &programs,
		    "SELECT count(DISTINCT program) FROM processes WHERE world_size GROUP BY step ORDER BY 1 DESC") <
		    0)
		return -1;
	/* A log that is exported by itself has no path. */
	if (ranks < 2 || !*report)
		return 0;
	return overview_store(db, schema, STORED_PREDICTIONS, write_predictions,
			      &(struct asking){report, programs > 1 ? COUNT_OF(changes) : 1});
}
