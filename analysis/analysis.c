#include "analysis/analysis.h"

#include "analysis/finders.h"
#include "analysis/gains.h"
#include "analysis/replay/replay.h"
#include "base/failure.h"
#include "base/words.h"
#include "model/late_start.h"
#include "model/totals.h"

enum {
	MIN_PATIENCE_NS = 1000 * 1000 * 1000,
};

/* What lies between a window's edge and the loop, with no more calls than an iteration has, is an
 * iteration that was cut off. It is neither start-up nor shut-down. */
static struct span with_cut_iterations(const struct model *model, const struct loop *loop)
{
	const struct process *process = model_process_of(model, loop->thread);
	const struct thread *thread = &model->threads.items[loop->thread];
	struct span span = loop->steady;

	if (!loop->count || !process->recorded.count)
		return span;

	struct span edges = {process->recorded.items->start,
			     process->recorded.items[process->recorded.count - 1].end};
	size_t before = model_events_before(model, loop->thread, loop->span.start);
	size_t until = model_events_before(model, loop->thread, loop->span.end);
	size_t usual = (until - before) / loop->count + 1;

	if (edges.start > process->life.start && thread->active.start <= edges.start &&
	    before <= usual)
		span.start = least(span.start, edges.start);
	if ((edges.end < process->life.end || process->was_stopped) && !thread->finalize &&
	    thread->event_count - until <= usual)
		span.end = most(span.end, edges.end);
	return span;
}

static int choose_scope(struct analysis *analysis, const struct filter *filter)
{
	if ((filter && filter->time && model_require_events(&analysis->model, "--time") < 0) ||
	    scope_choose(&analysis->scope, &analysis->model, filter) < 0)
		return -1;
	for (uint32_t rank = 1; rank < analysis->model.ranks.count; rank++) {
		const struct loop *loop = &analysis->iterations.loops[rank];

		scope_set_loop(&analysis->scope, rank,
			       (struct main_loop){with_cut_iterations(&analysis->model, loop),
						  (int64_t)loop->count});
	}
	scope_join_loops(&analysis->scope);
	return 0;
}

static int measure(struct analysis *analysis, const struct needs *needs, bool is_whole_run)
{
	struct model *model = &analysis->model;
	bool by_totals = is_whole_run && model->has_totals;
	AUTO_FREE int64_t *ideal_ends =
		is_whole_run && !by_totals ? replay_on_ideal_network(model, needs) : NULL;

	analysis->useful_ns = allocate(model->ranks.count, sizeof(*analysis->useful_ns));
	if (efficiency_find_useful(model, analysis->useful_ns) < 0 ||
	    (by_totals &&
	     efficiency_find_by_totals(model, analysis->useful_ns, &analysis->efficiency) < 0))
		return fail("cannot analyse the report: %s", failure_message());
	if (!by_totals)
		analysis->efficiency = efficiency_find(model, analysis->useful_ns, ideal_ends);
	waits_find(&analysis->waits, model, needs);
	return 0;
}

int analysis_begin(struct analysis *analysis, struct reading *reading, const struct filter *filter)
{
	struct model *model = &analysis->model;
	struct needs *needs = &analysis->needs;

	*analysis = (struct analysis){.findings = {.model = model,
						   .scope = &analysis->scope,
						   .frames = &analysis->frames},
				      .frames.db = reading->db};

	int result = model_load_with_events(model, reading) ?: needs_load(needs, model, reading);

	reading_dismiss(reading);
	if (result < 0)
		result = fail("cannot analyse the report: %s", failure_message());
	/* The loop is that of the whole run, whatever time is chosen. */
	result = result ?: iterations_find(&analysis->iterations, model, needs, filter ? filter->iteration : NULL)
		?: choose_scope(analysis, filter) ?: measure(analysis, needs, !filter || !filter->time);
	return result;
}

int analysis_find_hangs(struct analysis *analysis)
{
	/* A wait like those that have ended before is no sign of a hang. */
	int64_t patience_ns = most(MIN_PATIENCE_NS, 2 * analysis->waits.longest_ns);

	/* Without earlier events, pending calls seem to wait for messages that have come. */
	if (model_ends_without_events(&analysis->model))
		return 0;
	if (find_mismatches(&analysis->findings, MIN_PATIENCE_NS) < 0 ||
	    find_hangs(&analysis->findings, patience_ns) < 0)
		return -1;
	find_standstill(&analysis->findings, patience_ns);
	return find_differing_roots(&analysis->findings);
}

/* A program that sleeps between its polls looks like one that works between them. */
static void tell_of_sparse_polls(struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	const struct thread *worst = model->threads.items;

	vector_for_each(thread, &model->threads)
		if (analysis->scope.is_chosen[thread->rank] &&
		    thread->sparse_polls_ns > worst->sparse_polls_ns)
			worst = thread;
	if (!worst->sparse_polls_ns ||
	    100 * (double)worst->sparse_polls_ns <
		    analysis->findings.threshold_percent * (double)span_ns(worst->life))
		return;
	text_list_add(
		&analysis->findings.limits,
		format_text(
			"loops of MPI_Test or MPI_Iprobe with pauses between the calls count as "
			"work, though they may be waits; rank %lld spent most in them, %s of "
			"the whole run",
			(long long)model->ranks.items[worst->rank].number,
			words_duration(worst->sparse_polls_ns).text));
}

static void find_uneven_iterations(struct analysis *analysis)
{
	series_list list = series_find(&analysis->iterations, NULL, analysis->scope.time);

	find_slow_iterations(analysis, &list);
	find_drift(analysis, &list);
	series_list_free(&list);
}

static void tell_of_totals(struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	text_list *limits = &analysis->findings.limits;
	AUTO_FREE char *share = model_share_with_events(model);

	if (model_has_only_totals(model))
		text_list_add(
			limits,
			copy_text(
				"this report has only the totals of --summary, and waits, hangs and the critical path need events; " EVENTS_ADVICE));
	else if (share)
		text_list_add(
			limits,
			format_text(
				"waits%s and the critical path need events, which were kept for only %s",
				model_ends_without_events(model) ? ", hangs" : "", share));
}

int analysis_find(struct analysis *analysis, double threshold_percent)
{
	struct findings *findings = &analysis->findings;
	int64_t doubtful_ns = analysis->waits.doubtful_ns;

	findings->threshold_percent = threshold_percent;
	if (analysis_find_hangs(analysis) < 0 || find_by_sql(findings) < 0)
		return fail("cannot analyse the report: %s", failure_message());
	tell_of_totals(analysis);
	if (model_has_only_totals(&analysis->model)) {
		findings_sort(findings);
		return 0;
	}
	analysis->core_losses = core_losses_find(&analysis->scope, &analysis->waits);
	find_shared_cores(analysis);
	find_delays(analysis);
	find_gpu_idle(analysis);
	find_uneven_iterations(analysis);
	gains_find(analysis);
	tell_of_sparse_polls(analysis);
	if (doubtful_ns)
		text_list_add(
			&findings->limits,
			format_text(
				"waits shorter than the clock error are left out; they add up to %s",
				words_duration(doubtful_ns).text));

	char *late_start = late_start_warning(&analysis->model);

	if (late_start)
		text_list_add(&findings->limits, late_start);
	findings_sort(findings);
	return 0;
}

int64_t analysis_busy_ns(const struct analysis *analysis, uint32_t rank, enum phase phase)
{
	const struct rank *own = &analysis->model.ranks.items[rank];
	struct span active = scope_active(&analysis->scope, rank, phase);
	int64_t ns = 0;

	span_set_for_each(recorded, &own->recorded, active) {
		struct span span = span_common(*recorded, active);

		if (span_ns(span))
			ns += span_ns(span) -
			      waits_within_ns(&analysis->waits, own->main_thread, span);
	}
	return ns;
}

void analysis_end(struct analysis *analysis)
{
	gains_free(analysis);
	findings_free(&analysis->findings);
	free(analysis->couplings.items);
	free(analysis->efficiency.items);
	free(analysis->useful_ns);
	iterations_free(&analysis->iterations);
	free(analysis->core_losses);
	frames_free(&analysis->frames);
	scope_free(&analysis->scope);
	waits_free(&analysis->waits);
	needs_free(&analysis->needs);
	model_free(&analysis->model);
}
