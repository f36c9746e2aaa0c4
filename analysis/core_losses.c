#include "analysis/core_losses.h"

#include <math.h>

/* Context switches say exactly when a thread lacked a core; `core_waits` only how much. */
static const char losses_sql[] =
	"WITH switched AS (SELECT DISTINCT process_id FROM cpu_runs) "
	"SELECT process_id, start - waited_ns, start, 0, waited_ns FROM cpu_runs "
	"WHERE tid = pid AND waited_ns > 0 UNION ALL "
	"SELECT process_id, start, end, cpu_ns, waited_ns FROM core_waits "
	"WHERE process_id NOT IN switched";

static void add_loss(struct core_loss *losses, const struct scope *scope, const struct waits *waits,
		     sqlite3_stmt *row)
{
	const struct model *model = scope->model;
	uint32_t index = model_process_index(model, sqlite3_column_int64(row, 0));
	const struct process *process = &model->processes.items[index];
	const struct rank *rank = &model->ranks.items[process->rank];
	struct span span = {sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2)};
	int64_t waited_ns = sqlite3_column_int64(row, 4);
	int64_t ready_ns = sqlite3_column_int64(row, 3) + waited_ns;

	if ((rank->main_process && rank->main_process != index) || !span_ns(span) || ready_ns <= 0)
		return;

	struct span counted =
		span_common(span, rank->main_thread ? model->threads.items[rank->main_thread].active
						    : process->life);
	double lost_ns = (double)waited_ns * (double)span_set_ns(&process->recorded, counted) /
			 (double)span_ns(span);
	/* MPI spins while it waits, so all of a wait is time in which the thread was ready. */
	int64_t working_ns =
		most(0, ready_ns - waits_within_ns(waits, process->first_thread, span));
	enum phase phase = scope_phase_at(scope, process->rank, span.start + span_ns(span) / 2);

	losses[process->rank].waited_ns[phase] += llround(lost_ns);
	losses[process->rank].harm_ns[phase] +=
		llround(lost_ns * (double)working_ns / (double)ready_ns);
}

struct core_loss *core_losses_find(const struct scope *scope, const struct waits *waits)
{
	struct core_loss *losses = allocate(scope->model->ranks.count, sizeof(*losses));
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(scope->model->db, "%s", losses_sql);

	while (database_step(row) > 0)
		add_loss(losses, scope, waits, row);
	return losses;
}

char *core_rival_words(const struct model *model, uint32_t rank)
{
	AUTO_FINALIZE sqlite3_stmt *rival = database_prepare(
		model->db,
		"SELECT ', above all to ' || ifnull('rank ' || rival_rank, "
		"  CASE WHEN rival_program GLOB 'trace-*' THEN 'the tracer itself' "
		"       ELSE ifnull(rival_program, 'an unknown program') END "
		"  || ifnull(' (pid ' || rival_pid || ')', '')) || ' on core ' || cpu || ' of ' || host "
		"FROM core_rivals WHERE step = %lld AND rank = %lld ORDER BY lost_ns DESC LIMIT 1",
		(long long)model->ranks.items[rank].step,
		(long long)model->ranks.items[rank].number);

	return copy_text(database_step(rival) > 0 ? database_text(rival, 0) : "");
}
