/* Puts a delay into words, with the place where the others waited and the evidence. */
#include <string.h>

#include "analysis/delays/delay.h"
#include "base/words.h"

enum {
	/* The call path of the worst victim's waits is looked up at so many even steps of their
	 * sum.
	 */
	PATH_LOOK_UPS = 1000,
	/* A part of the waits is told if it is over 1/20 of them. */
	MENTION_RATIO = 20,
};

static bool is_of_delay(const struct analysis *analysis, const struct delay *delay,
			const struct wait *wait)
{
	return delay->is_cause[analysis->model.threads.items[wait->cause_thread].rank] &&
	       span_overlap((struct span){wait->start, wait_end(wait)},
			    delay_span(analysis, delay));
}

/* The stack at which the thread waited most because of the delay, and a call that it made there; 0
 * if none is known. */
static int64_t commonest_path(const struct analysis *analysis, const struct delay *delay,
			      uint32_t thread, uint32_t *call)
{
	const struct waits *waits = &analysis->waits;
	AUTO_FINALIZE sqlite3_stmt *path = database_prepare(
		analysis->model.db, "SELECT stack_id FROM call_paths WHERE event_id = ?");
	int64_t step_ns =
		1 + waits_within_ns(waits, thread, delay_span(analysis, delay)) / PATH_LOOK_UPS;
	struct map by_stack = {0};
	int64_t unseen_ns = 0;
	int64_t best = 0;
	int64_t best_ns = 0;

	for (uint32_t at = waits->thread_first[thread];
	     path && at < waits->thread_first[thread + 1]; at++) {
		const struct wait *wait = &waits->list[at];

		if (!is_of_delay(analysis, delay, wait) ||
		    (unseen_ns += wait_length_ns(wait)) < step_ns)
			continue;
		if (database_look_up(path, model_event_id(&analysis->model, wait->event)) > 0) {
			int64_t stack = sqlite3_column_int64(path, 0);
			int64_t ns = *map_at(&by_stack, &stack, sizeof(stack)) +=
				unseen_ns / step_ns * step_ns;

			if (ns > best_ns) {
				best = stack;
				best_ns = ns;
				*call = wait->event;
			}
		}
		unseen_ns %= step_ns;
	}
	map_clear(&by_stack);
	return best;
}

static char *waiting_words(struct analysis *analysis, const struct delay *delay,
			   struct finding *finding)
{
	const struct model *model = &analysis->model;
	const struct wait *worst = delay->shown;
	uint32_t thread = model_thread(model, worst->event)->rank == delay->victim
				  ? wait_thread(model, worst)
				  : model->ranks.items[delay->victim].main_thread;
	uint32_t call = 0;
	int64_t stack = commonest_path(analysis, delay, thread, &call);
	AUTO_FREE char *path = path_words(frames_find(&analysis->frames, stack));
	AUTO_FREE char *site = findings_site(&analysis->findings, worst->late_event);
	AUTO_FREE char *end = worst->late_event
				      ? format_text("called %s%s",
						    model_name(model, worst->late_event).text, site)
				      : copy_text("was recorded no more");

	finding->wait_stack = findings_stack(&analysis->findings, stack);
	if (*path)
		return format_text("Rank %lld waited most in %s, in %s.",
				   (long long)model->ranks.items[delay->victim].number,
				   model_name(model, call).text, path);
	if (wait_is_of_kernel(model, worst))
		return format_text(
			"For example, a kernel of rank %lld waited %s, until rank %lld's began.",
			(long long)model->ranks.items[model_thread(model, worst->event)->rank]
				.number,
			words_duration(wait_length_ns(worst)).text,
			(long long)model->ranks.items[model_thread(model, worst->late_event)->rank]
				.number);
	return format_text(
		"For example, rank %lld waited %s in %s, until rank %lld %s.",
		(long long)model->ranks.items[model_thread(model, worst->event)->rank].number,
		words_duration(wait_length_ns(worst)).text, model_name(model, worst->event).text,
		(long long)model->ranks.items[model->threads.items[worst->late_thread].rank].number,
		end);
}

/* Plain SQLite can show who was late, but only wait_causes shows who began a chain of waits. */
static char *evidence(const struct analysis *analysis, const struct delay *delay,
		      const struct finding *finding, bool is_direct)
{
	AUTO_FREE char *victims = rank_set_condition(&finding->ranks, "rank");
	AUTO_FREE char *causes =
		rank_set_condition(&finding->cause_ranks, is_direct ? "late_rank" : "cause_rank");
	struct span span = scope_span(&analysis->scope, delay->victim, delay->phase);
	int64_t first = least(span.start, delay->shown->start);
	AUTO_FREE char *from = span.start == ALL_TIME.start
				       ? copy_text("")
				       : format_text(" AND start >= %lld", (long long)first);
	AUTO_FREE char *to = span.end == ALL_TIME.end
				     ? copy_text("")
				     : format_text(" AND start < %lld", (long long)span.end);

	return format_text(
		"SELECT rank, %s step = %lld AND %s AND %s%s%s GROUP BY 1, 2, 3 ORDER BY 5 DESC",
		is_direct
			? "name, late_rank, count(*) AS waits, sum(wait_ns) AS wait_ns FROM waits WHERE"
			: "late_rank, cause_rank, count(*) AS waits, sum(cost_ns) AS wait_ns "
			  "FROM wait_causes WHERE",
		(long long)finding->step, victims, causes, from, to);
}

static char *opening_words(const struct analysis *analysis, const struct delay *delay,
			   const struct finding *finding)
{
	static const char *const what[WAIT_KINDS] = {" for messages", " for receives to be posted",
						     " at collectives", " for transfers to go on"};
	const struct findings *findings = &analysis->findings;
	AUTO_FREE char *victims = findings_who(findings, finding->step, &finding->ranks);
	AUTO_FREE char *causes = findings_who(
		findings, analysis->model.ranks.items[delay->cause].step, &finding->cause_ranks);
	const char *kind =
		4 * delay->kind_ns[delay->kind] > 3 * finding->cost_ns ? what[delay->kind] : "";

	if (delay->is_mutual && finding->cause_ranks.count > 1) {
		rank_set rest = {0};

		vector_for_each(rank, &finding->ranks)
			if (!rank_set_has(&finding->cause_ranks, *rank))
				rank_set_add(&rest, *rank);

		AUTO_FREE char *others = findings_who(findings, finding->step, &rest);

		free(rest.items);
		if (rest.count)
			return format_text("%s%s waited for each other, and kept %s waiting too",
					   findings_opening(delay->phase), causes, others);
	}
	if ((delay->is_mutual && finding->ranks.count > 1) || strcmp(causes, victims) == 0)
		return format_text("%s%s waited for each other", findings_opening(delay->phase),
				   victims);
	return format_text(
		"%s%s kept %s waiting%s%s", findings_opening(delay->phase), causes, victims, kind,
		*kind && wait_is_of_kernel(&analysis->model, delay->worst) ? " in NCCL" : "");
}

static char *chain_words(const struct delay *delay, const struct finding *finding)
{
	if (delay->is_mutual || MENTION_RATIO * delay->passed_on_ns <= finding->cost_ns)
		return copy_text("");
	return format_text(" For %.0f%% of that, they waited for a rank that was itself held up.",
			   100.0 * (double)delay->passed_on_ns / (double)finding->cost_ns);
}

void delay_word(struct analysis *analysis, const struct delay *delay, struct finding *finding)
{
	AUTO_FREE char *reason = delay_explain(analysis, delay, finding);
	AUTO_FREE char *opening = opening_words(analysis, delay, finding);
	AUTO_FREE char *cost = findings_cost_words(&analysis->findings, finding);
	AUTO_FREE char *chain = chain_words(delay, finding);
	AUTO_FREE char *waiting = waiting_words(analysis, delay, finding);
	bool is_direct =
		!wait_is_of_kernel(&analysis->model, delay->worst) &&
		MENTION_RATIO * (delay->passed_on_ns + delay->kind_ns[WAIT_LATE_PROGRESS]) <=
			finding->cost_ns;

	finding->kind = copy_text(wait_kind_names[delay->kind]);
	finding->worst = (struct span){delay->shown->start, wait_end(delay->shown)};
	finding->event_id = model_event_id(&analysis->model, delay->shown->event);
	finding->text = format_text("%s: %s.%s %s %s", opening, cost, chain, reason, waiting);
	finding->query = evidence(analysis, delay, finding, is_direct);
}
