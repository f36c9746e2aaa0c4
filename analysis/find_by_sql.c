#include <string.h>

#include "analysis/finders.h"
#include "base/sql_module.h"
#include "base/words.h"
#include "model/totals.h"

enum {
	MIN_WATCHDOG_NS = 1000 * 1000 * 1000,
};

extern const struct sql_module analysis_checks[];

static char *duration_words(sqlite3_value *value)
{
	return copy_text(words_duration(sqlite3_value_int64(value)).text);
}

static char *bytes_words(sqlite3_value *value)
{
	return copy_text(words_bytes(sqlite3_value_int64(value)).text);
}

static char *times_words(sqlite3_value *value)
{
	long long times = sqlite3_value_int64(value);

	return times == 1 ? copy_text("once") : format_text("%lld times", times);
}

static char *rank_words(sqlite3_value *value)
{
	rank_set ranks = {0};

	rank_set_read(&ranks, (const char *)sqlite3_value_text(value) ?: "");

	char *words = rank_set_words(&ranks);

	free(ranks.items);
	return words;
}

static struct wording {
	const char *name;
	char *(*word)(sqlite3_value *);
} wordings[] = {
	{"duration_words", duration_words},
	{"bytes_words", bytes_words},
	{"times_words", times_words},
	{"rank_words", rank_words},
};

static void call_wording(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct wording *wording = sqlite3_user_data(context);

	sqlite3_result_text(context, wording->word(values[count - 1]), -1, free);
}

static void run_has_role(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct names *names = sqlite3_user_data(context);
	const char *word = (const char *)sqlite3_value_text(values[count - 1]) ?: "";

	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (strcmp(role_word(role), word) == 0)
			sqlite3_result_int(context, names->has_role[role]);
}

static void phase_of(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct scope *scope = sqlite3_user_data(context);
	uint32_t rank = model_rank(scope->model, sqlite3_value_int64(values[0]),
				   sqlite3_value_int64(values[1]));
	int64_t time = sqlite3_value_int64(values[count - 1]);

	if (time >= scope->time.start && time < scope->time.end)
		sqlite3_result_int(context, (int)scope_phase_at(scope, rank, time));
}

/* Whether all its ranks are in a hang that began by `time`. */
static bool follows_hang(const struct findings *findings, const struct finding *finding,
			 int64_t time)
{
	vector_for_each(rank, &finding->ranks) {
		const struct finding *hang = findings_about(findings, "deadlock", finding->step, *rank)
						     ?: findings_about(findings, "hang", finding->step, *rank)
						     ?: findings_about(findings, "mismatch", finding->step, *rank);

		if (!hang || hang->worst.start > time)
			return false;
	}
	return true;
}

static void add_row(struct findings *findings, const struct sql_module *check, sqlite3_stmt *row)
{
	struct finding finding = {
		.kind = copy_text(check->name),
		.is_fault = check->flags & MODULE_FAULT,
		.is_fatal = check->flags & MODULE_FATAL,
		.step = sqlite3_column_int64(row, 0),
		.cost_ns = sqlite3_column_int64(row, 3),
		.worst = {database_nullable(row, 4), database_nullable(row, 5)},
		.event_id = database_nullable(row, 6),
		.advice = copy_text(database_text(row, 8)),
		.query = copy_text(database_text(row, 9)),
	};

	if (sqlite3_column_count(row) > 10)
		finding.phase = sqlite3_column_int(row, 10);
	for (char *letter = finding.kind; (letter = strchr(letter, '_'));)
		*letter = '-';
	rank_set_read(&finding.ranks, database_text(row, 1));
	rank_set_read(&finding.cause_ranks, database_text(row, 2));

	AUTO_FREE char *place = finding.is_fatal
					? finding_take_last_place(&finding, findings, finding.step)
					: copy_text("");

	finding.text = format_text("%s%s%s", findings_opening(finding.phase), database_text(row, 7),
				   place);
	/* PyTorch's watchdog aborts a rank that has hung for long. */
	if (finding.is_fatal &&
	    follows_hang(findings, &finding, finding.worst.start - MIN_WATCHDOG_NS))
		finding.is_fatal = false;

	bool is_told = strcmp(finding.kind, "gpu-hang") == 0 &&
		       follows_hang(findings, &finding, INT64_MAX);

	if (!is_told &&
	    (sqlite3_column_type(row, 3) == SQLITE_NULL || findings_matter(findings, &finding)))
		findings_add(findings, &finding);
	finding_free(&finding);
}

int find_by_sql(struct findings *findings)
{
	sqlite3 *db = findings->model->db;
	bool has_only_totals = model_has_only_totals(findings->model);
	int result = 0;

	for (size_t index = 0; index < COUNT_OF(wordings); index++)
		sqlite3_create_function(db, wordings[index].name, 1, SQLITE_UTF8, &wordings[index],
					call_wording, NULL, NULL);
	sqlite3_create_function(db, "run_has_role", 1, SQLITE_UTF8, findings->model->names,
				run_has_role, NULL, NULL);
	sqlite3_create_function(db, "phase_of", 3, SQLITE_UTF8, (void *)findings->scope, phase_of,
				NULL, NULL);
	for (const struct sql_module *check = analysis_checks; result == 0 && check->name;
	     check++) {
		if (has_only_totals && !(check->flags & MODULE_FAULT) &&
		    strcmp(check->name, "limits") != 0)
			continue;

		AUTO_FINALIZE sqlite3_stmt *row = database_prepare(db, "%s", check->sql);

		while ((result = database_step(row)) > 0) {
			if (strcmp(check->name, "limits") == 0)
				text_list_add(&findings->limits, copy_text(database_text(row, 0)));
			else
				add_row(findings, check, row);
		}
	}
	/* The connection may outlive the model. */
	sqlite3_create_function(db, "run_has_role", 1, SQLITE_UTF8, NULL, NULL, NULL, NULL);
	sqlite3_create_function(db, "phase_of", 3, SQLITE_UTF8, NULL, NULL, NULL, NULL);
	return result;
}
