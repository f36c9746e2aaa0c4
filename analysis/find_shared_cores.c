/* Ranks that lacked a core: because they are more than their cores, or because others took them. */
#include <math.h>

#include "analysis/finders.h"
#include "base/words.h"

enum {
	MAX_BINDINGS_TOLD = 3,
	/* All ranks lose a little; counting those with under 1/4 of the worst loss would water down
	 * the loss of the few. */
	LOSER_RATIO = 4,
};

static const char crowds_sql[] =
	"SELECT group_concat(DISTINCT rank), count(DISTINCT rank), host, cpus, cpu_count FROM ("
	"  SELECT rank, host, cpus, cpu_count, max(time) FROM bindings WHERE step = %lld "
	"  AND process_id IN (SELECT process_id FROM threads) GROUP BY process_id) "
	"GROUP BY host, cpus HAVING count(DISTINCT rank) > cpu_count ORDER BY min(rank)";

static const char bindings_query[] =
	"SELECT step, rank, host, cpus, time FROM bindings ORDER BY host, cpus";

static struct finding begin(const struct analysis *analysis, uint32_t rank)
{
	return (struct finding){
		.kind = copy_text("shared-core"),
		.cause = "core",
		.step = analysis->model.ranks.items[rank].step,
		.phase = scope_main_phase(&analysis->scope, rank),
		.worst = {RECORD_NULL, RECORD_NULL},
		.event_id = RECORD_NULL,
	};
}

static char *crowd_words(sqlite3_stmt *crowd)
{
	rank_set ranks = {0};

	rank_set_read(&ranks, database_text(crowd, 0));

	AUTO_FREE char *who = rank_set_words(&ranks);

	free(ranks.items);
	if (sqlite3_column_int(crowd, 4) == 1)
		return format_text("%s are all bound to core %s of %s", who,
				   database_text(crowd, 3), database_text(crowd, 2));
	return format_text("%s share %d cores of %s", who, sqlite3_column_int(crowd, 4),
			   database_text(crowd, 2));
}

static void tell_crowd(struct analysis *analysis, struct finding *finding, char *text)
{
	vector_for_each(rank, &finding->ranks)
		rank_set_add(&finding->cause_ranks, *rank);
	finding->text = text;
	finding->advice =
		copy_text("Start no more ranks than there are cores, and give each its own "
			  "(srun --cpu-bind=cores, mpirun --bind-to core).");
	finding->query = copy_text(bindings_query);
	findings_add(&analysis->findings, finding);
}

/* If work is slowed by some factor, the waits for that work are too. */
static int64_t crowding_cost_ns(const struct analysis *analysis, const struct finding *finding)
{
	int64_t waited_ns = 0;
	double harm_ns = 0;
	double busy_ns = 1;
	double all_ns = 0;

	vector_for_each(number, &finding->ranks) {
		uint32_t rank = model_rank(&analysis->model, finding->step, *number);

		waited_ns += analysis->core_losses[rank].waited_ns[finding->phase];
		harm_ns += (double)analysis->core_losses[rank].harm_ns[finding->phase];
		busy_ns += (double)analysis_busy_ns(analysis, rank, finding->phase);
		all_ns += (double)scope_active_ns(&analysis->scope, rank, finding->phase);
	}
	return least(waited_ns, llround(all_ns * fmin(1, harm_ns / busy_ns)));
}

static void find_crowds(struct analysis *analysis, uint32_t first)
{
	struct finding finding = begin(analysis, first);
	AUTO_FINALIZE sqlite3_stmt *crowd =
		database_prepare(analysis->model.db, crowds_sql, (long long)finding.step);
	AUTO_FREE char *example = NULL;

	while (database_step(crowd) > 0) {
		rank_set_read(&finding.ranks, database_text(crowd, 0));
		example = example ?: crowd_words(crowd);
	}
	finding.cost_ns = crowding_cost_ns(analysis, &finding);
	if (findings_matter(&analysis->findings, &finding)) {
		AUTO_FREE char *cost = findings_cost_words(&analysis->findings, &finding);

		vector_for_each(rank, &finding.ranks)
			analysis->core_losses[model_rank(&analysis->model, finding.step, *rank)]
				.is_crowded = true;
		tell_crowd(
			analysis, &finding,
			format_text(
				"There are more ranks than cores: %s. Taking turns cost them %s.",
				example, cost));
		return;
	}
	finding_free(&finding);
	/* Nobody wants that, even if it did no harm this time. */
	for (int told = 0; example && told < MAX_BINDINGS_TOLD && database_step(crowd) > 0;) {
		if (sqlite3_column_int(crowd, 4) != 1)
			continue;

		AUTO_FREE char *words = crowd_words(crowd);

		finding = begin(analysis, first);
		rank_set_read(&finding.ranks, database_text(crowd, 0));
		tell_crowd(analysis, &finding, format_text("%s.", words));
		told++;
	}
}

static void tell_losers(struct analysis *analysis, struct finding *finding, uint32_t worst)
{
	AUTO_FREE char *who = findings_who(&analysis->findings, finding->step, &finding->ranks);
	AUTO_FREE char *cost = findings_cost_words(&analysis->findings, finding);
	AUTO_FREE char *rival = core_rival_words(&analysis->model, worst);
	AUTO_FREE char *losers = rank_set_condition(&finding->ranks, "rank");
	AUTO_FINALIZE sqlite3_stmt *rivals = database_prepare(
		analysis->model.db,
		"SELECT group_concat(DISTINCT rival_rank) FROM core_rivals WHERE step = %lld AND %s "
		"AND %d * lost_ns > %lld",
		(long long)finding->step, losers, LOSER_RATIO,
		(long long)analysis->core_losses[worst].harm_ns[finding->phase]);

	if (database_step(rivals) > 0)
		rank_set_read(&finding->cause_ranks, database_text(rivals, 0));
	finding->text = format_text("%s had work to do, but lost the core%s: %s.", who,
				    *rival ? rival : " to other threads or processes", cost);
	finding->advice = copy_text(
		finding->cause_ranks.count
			? "Give each rank cores of its own (srun --cpu-bind=cores, mpirun --bind-to core)."
		: *rival
			? "Stop or move that process, or ask for whole nodes (srun --exclusive)."
			: "Run no more threads than a rank has cores, and ask for whole nodes (srun "
			  "--exclusive). `trace -s system-wide` shows who took the core.");
	finding->query = copy_text(
		*rival ? "SELECT * FROM core_rivals ORDER BY lost_ns DESC"
		       : "SELECT rank, sum(waited_ns) AS waited_ns FROM (SELECT rank, waited_ns FROM "
			 "core_waits UNION ALL SELECT rank, waited_ns FROM cpu_runs WHERE process_id NOT "
			 "IN (SELECT process_id FROM core_waits)) GROUP BY 1 ORDER BY 2 DESC");
	findings_add(&analysis->findings, finding);
}

static void find_losers(struct analysis *analysis, uint32_t first, uint32_t end)
{
	const struct core_loss *losses = analysis->core_losses;
	struct finding finding = begin(analysis, first);
	enum phase phase = finding.phase;
	uint32_t worst = 0;

	for (uint32_t rank = first; rank < end; rank++)
		if (!losses[rank].is_crowded &&
		    losses[rank].harm_ns[phase] > losses[worst].harm_ns[phase])
			worst = rank;
	for (uint32_t rank = first; worst && rank < end; rank++) {
		if (!losses[rank].is_crowded &&
		    LOSER_RATIO * losses[rank].harm_ns[phase] > losses[worst].harm_ns[phase]) {
			rank_set_add(&finding.ranks, analysis->model.ranks.items[rank].number);
			finding.cost_ns += losses[rank].harm_ns[phase];
		}
	}
	if (findings_matter(&analysis->findings, &finding))
		tell_losers(analysis, &finding, worst);
	finding_free(&finding);
}

void find_shared_cores(struct analysis *analysis)
{
	const struct model *model = &analysis->model;

	for (uint32_t first = 1, end; first < model->ranks.count; first = end) {
		end = model_step_end(model, first);
		if (end - first > 1)
			find_crowds(analysis, first);
		find_losers(analysis, first, end);
	}
}
