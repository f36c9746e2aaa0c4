#include "analysis/gains.h"

#include <math.h>
#include <string.h>

#include "analysis/predict/split.h"
#include "base/failure.h"

struct gains {
	struct subject subject;
	char *refusal;
	bool has_sought_split;
	bool has_split;
	struct split split;
	int64_t split_gain_ns;
};

/* NULL if the record supports no replay. */
static struct subject *subject_of(struct analysis *analysis)
{
	if (!analysis->gains) {
		struct gains *gains = analysis->gains = allocate(1, sizeof(*gains));

		if (subject_begin(&gains->subject, &analysis->model, &analysis->needs) < 0)
			gains->refusal = copy_text(failure_message());
	}
	return analysis->gains->refusal ? NULL : &analysis->gains->subject;
}

bool gains_advise_split(struct analysis *analysis, uint32_t rank, uint32_t other,
			struct advised_split *advised)
{
	struct subject *subject = subject_of(analysis);

	if (!subject || subject_study(subject) < 0)
		return false;

	struct gains *gains = analysis->gains;
	const struct components *components = &subject->components;
	uint32_t own = components->of_rank[rank];
	uint32_t others = components->of_rank[other];

	if (own == others || components->list.items[own].launch != components->launch ||
	    components->list.items[others].launch != components->launch)
		return false;
	if (!gains->has_sought_split) {
		gains->has_sought_split = true;
		subject_take_loops(subject, &analysis->iterations);
		split_begin(&gains->split, subject);
		gains->has_split =
			split_choose_best(&gains->split, NULL, &gains->split_gain_ns) == 0;
	}
	if (gains->has_split)
		*advised = (struct advised_split){
			model_same_program(&analysis->model, rank, other),
			gains->split.ranks[own],
			components->list.items[own].size,
			gains->split.ranks[own] + gains->split.ranks[others],
			gains->split_gain_ns,
			split_words(&gains->split),
		};
	return gains->has_split;
}

/* One finding, and the run without it. */
struct remedy {
	const struct analysis *analysis;
	const struct replay *replay;
	const struct finding *finding;
	bool *is_victim; /* by rank */
	bool *is_cause;
	struct span when;
	struct changes changes;
	struct changes before; /* what brings the replay closer to the run, where the finding is */
};

static size_t rank_count(const struct remedy *remedy)
{
	return remedy->analysis->model.ranks.count;
}

static bool *causes_copy(const struct remedy *remedy)
{
	return memcpy(allocate(rank_count(remedy), sizeof(bool)), remedy->is_cause,
		      rank_count(remedy) * sizeof(bool));
}

static void erase_on(struct remedy *remedy, const bool *is_chosen, const span_set *spans)
{
	AUTO_FREE span_set *of_rank = allocate(rank_count(remedy), sizeof(*of_rank));

	for (size_t rank = 1; rank < rank_count(remedy); rank++)
		if (is_chosen[rank])
			of_rank[rank] = *spans;
	changes_erase(&remedy->changes, &remedy->replay->transfers, of_rank);
}

/* Takes over the sets, which may be out of order. */
static void erase_by_rank(struct remedy *remedy, span_set *of_rank)
{
	for (size_t rank = 0; rank < rank_count(remedy); rank++)
		span_set_sort(&of_rank[rank]);
	changes_erase(&remedy->changes, &remedy->replay->transfers, of_rank);
	for (size_t rank = 0; rank < rank_count(remedy); rank++)
		free(of_rank[rank].items);
	free(of_rank);
}

static bool is_its_wait(const struct remedy *remedy, const struct wait *wait)
{
	return remedy->is_cause[remedy->analysis->model.threads.items[wait->cause_thread].rank] &&
	       wait->kind != WAIT_LATE_PROGRESS && wait->start >= remedy->when.start &&
	       wait->start < remedy->when.end;
}

/* Adds to `all` the last `part` of each of the thread's waits. */
static void unite_waits(const struct remedy *remedy, uint32_t thread, double part, span_set *all)
{
	const struct waits *waits = &remedy->analysis->waits;
	span_set united = {0};
	size_t next = 0;

	for (uint32_t at = waits->thread_first[thread]; at < waits->thread_first[thread + 1];
	     at++) {
		const struct wait *wait = &waits->list[at];
		struct span span = {wait_end(wait) - llround(part * (double)wait_length_ns(wait)),
				    wait_end(wait)};

		if (!is_its_wait(remedy, wait))
			continue;
		for (; next < all->count && all->items[next].start < span.start; next++)
			span_set_append(&united, all->items[next]);
		span_set_append(&united, span);
	}
	for (; next < all->count; next++)
		span_set_append(&united, all->items[next]);
	free(all->items);
	*all = united;
}

static int64_t waited_ns(const struct remedy *remedy, uint32_t thread)
{
	const struct waits *waits = &remedy->analysis->waits;
	int64_t ns = 0;

	for (uint32_t at = waits->thread_first[thread]; at < waits->thread_first[thread + 1]; at++)
		if (is_its_wait(remedy, &waits->list[at]))
			ns += wait_length_ns(&waits->list[at]);
	return ns;
}

typedef VECTOR(struct victim {
	uint32_t thread;
	int64_t waited_ns;
}) victim_list;

/* The victims work through their waits, until each has only the mean wait of all the finding's
 * ranks left. The causes shed as much, to which `late` is cut. */
static void spread(struct remedy *remedy, const victim_list *victims, double part, span_set *late)
{
	const struct waits *waits = &remedy->analysis->waits;
	size_t ranks = 0;

	for (size_t rank = 1; rank < rank_count(remedy); rank++)
		ranks += remedy->is_cause[rank] || remedy->is_victim[rank];

	double mean_ns = 0;

	vector_for_each(victim, victims)
		mean_ns += part * (double)victim->waited_ns / (double)ranks;
	vector_for_each(victim, victims)
		for (uint32_t at = waits->thread_first[victim->thread];
		     at < waits->thread_first[victim->thread + 1]; at++)
			if (is_its_wait(remedy, &waits->list[at]))
				changes_add(&remedy->changes, &remedy->replay->lanes,
					    waits->list[at].event,
					    (double)wait_length_ns(&waits->list[at]) *
						    (part - mean_ns / (double)victim->waited_ns));

	int64_t late_ns = span_set_ns(late, ALL_TIME);
	int64_t longest_ns = 0;

	/* One delay meets the kernels of each communicator at another time, and counts once. */
	vector_for_each(victim, victims)
		longest_ns = most(longest_ns, llround(part * (double)victim->waited_ns));
	if (remedy->analysis->model.names->has_role[ROLE_DEVICE_TRANSFER])
		late_ns = least(late_ns, longest_ns);

	double shed = fmin(1, mean_ns / (double)most(1, late_ns));

	vector_for_each(span, late)
		span->start = span->end - llround(shed * (double)span_ns(*span));
}

/* The causing ranks leave out what they did while the others waited for them. The finding may be
 * about only a part of those waits. Many victims wait at the same times, so a few stand for all. */
static void be_on_time(struct remedy *remedy)
{
	enum {
		MAX_VICTIMS = 64
	};
	const struct model *model = &remedy->analysis->model;
	victim_list victims = {0};
	span_set late = {0};
	int64_t all_ns = 0;

	for (uint32_t thread = 1; thread < model->threads.count; thread++) {
		int64_t ns = remedy->is_victim[model->threads.items[thread].rank]
				     ? waited_ns(remedy, thread)
				     : 0;

		all_ns += ns;
		if (ns)
			*vector_push(&victims) = (struct victim){thread, ns};
	}

	double part = fmin(1, (double)remedy->finding->cost_ns / (double)most(1, all_ns));

	for (size_t index = 0; index < victims.count; index += 1 + victims.count / MAX_VICTIMS)
		unite_waits(remedy, victims.items[index].thread, part, &late);
	if (remedy->finding->is_imbalance)
		spread(remedy, &victims, part, &late);
	erase_on(remedy, remedy->is_cause, &late);
	free(late.items);
	free(victims.items);
}

static bool is_mutual(const struct remedy *remedy)
{
	for (size_t rank = 1; rank < rank_count(remedy); rank++)
		if (remedy->is_cause[rank] && !remedy->is_victim[rank])
			return false;
	return true;
}

/* Each of the next functions makes the changes, or returns false if it knows none. */

static bool without_waits(struct remedy *remedy)
{
	if (remedy->finding->cause && !is_mutual(remedy))
		be_on_time(remedy);
	else
		remedy->changes.never_late = causes_copy(remedy);
	return true;
}

static bool with_progress(struct remedy *remedy)
{
	remedy->changes.progresses = causes_copy(remedy);
	return true;
}

static bool with_own_cores(struct remedy *remedy)
{
	enum phase phase = remedy->finding->phase;
	const struct lanes *lanes = &remedy->replay->lanes;

	for (uint32_t lane = 1; lane < lanes->list.count; lane++) {
		uint32_t rank = lanes->list.items[lane].thread.rank;

		if (!lanes->list.items[lane].launch || !remedy->is_victim[rank])
			continue;

		double lost = fmin(1, (double)remedy->analysis->core_losses[rank].harm_ns[phase] /
					      (double)most(1, analysis_busy_ns(remedy->analysis,
									       rank, phase)));

		stretch_for_each(stretch, lanes, lane)
			changes_add(&remedy->changes, lanes, stretch->slot,
				    -lost * (double)span_overlap(stretch->work, remedy->when));
	}
	return true;
}

static bool without_stalls(struct remedy *remedy)
{
	span_set *of_rank = allocate(rank_count(remedy), sizeof(*of_rank));

	vector_for_each(thread, &remedy->analysis->model.threads)
		if (remedy->is_victim[thread->rank])
			span_set_gather(&of_rank[thread->rank], &thread->stalls, remedy->when);
	erase_by_rank(remedy, of_rank);
	return true;
}

static void erase_copy(void *state, const int64_t *values)
{
	struct remedy *remedy = state;
	const struct model *model = &remedy->analysis->model;
	uint32_t copy = model_event(model, values[0]);
	int64_t start = model->events[copy].start;

	if (remedy->is_victim[model_thread(model, copy)->rank] && start >= remedy->when.start &&
	    start < remedy->when.end)
		changes_scale_event(&remedy->changes, &remedy->replay->lanes, copy, 0);
}

static bool without_pageable_copies(struct remedy *remedy)
{
	return scan_rows(remedy->analysis->model.db, "event_id",
			 "gpu_copies WHERE 'pageable' IN (src_memory, dst_memory)", erase_copy,
			 remedy) == 0;
}

static bool without_blocking_copies(struct remedy *remedy)
{
	return scan_rows(remedy->analysis->model.db, "event_id",
			 "gpu_copies WHERE 'pinned' IN (src_memory, dst_memory) AND is_blocking",
			 erase_copy, remedy) == 0;
}

static bool without_excess(struct remedy *remedy)
{
	span_set *of_rank = allocate(rank_count(remedy), sizeof(*of_rank));

	vector_for_each(excess, &remedy->finding->excess)
		*vector_push(&of_rank[excess->rank]) = excess->span;
	span_set_sort(&of_rank[0]);
	erase_on(remedy, remedy->is_victim, &of_rank[0]);
	of_rank[0].count = 0;
	erase_by_rank(remedy, of_rank);
	return true;
}

/* A replay gives a call the usual time of its kind, so these calls first get back their own. */
static bool with_shorter_events(struct remedy *remedy)
{
	const struct replay *replay = remedy->replay;

	vector_for_each(each, &remedy->finding->shortenings) {
		uint16_t kind = replay->lanes.steps[each->event];
		double restored = 1;

		if (kind >= STEP_TRANSFER) {
			restored = (double)each->own_ns /
				   fmax(1, replay->transfers.classes.items[kind].ns);
			changes_scale_event(&remedy->before, &replay->lanes, each->event, restored);
		}
		changes_scale_event(&remedy->changes, &replay->lanes, each->event,
				    restored * each->scale);
	}
	return true;
}

typedef bool remedy_maker(struct remedy *remedy);

static remedy_maker *maker_for(const struct finding *finding)
{
	static const struct {
		const char *kind;
		remedy_maker *make;
	} makers[] = {
		{"late-sender", without_waits},
		{"late-receiver", without_waits},
		{"collective-wait", without_waits},
		{"late-progress", with_progress},
		{"shared-core", with_own_cores},
		{"tracer-stall", without_stalls},
		{"gpu-pageable-copy", without_pageable_copies},
		{"gpu-sync-copy", without_blocking_copies},
	};

	if (finding->is_fault || !finding->cost_ns)
		return NULL;
	for (size_t index = 0; index < COUNT_OF(makers); index++)
		if (strcmp(makers[index].kind, finding->kind) == 0)
			return makers[index].make;
	if (finding->shortenings.count)
		return with_shorter_events;
	return finding->excess.count ? without_excess : NULL;
}

static bool *ranks_of(const struct model *model, int64_t step, const rank_set *ranks)
{
	bool *is_among = allocate(model->ranks.count, sizeof(*is_among));

	vector_for_each(number, ranks)
		is_among[model_rank(model, step, *number)] = true;
	is_among[0] = false;
	return is_among;
}

/* A replay does not know how long a wait went on after recording stopped. */
static bool rests_on_cut_waits(const struct analysis *analysis, const struct finding *finding,
			       const bool *is_victim)
{
	const struct model *model = &analysis->model;
	const struct waits *waits = &analysis->waits;
	int64_t cut_ns = 0;

	for (const struct wait *wait = waits->list + 1;
	     analysis->needs.cut.count &&
	     wait < waits->list + waits->thread_first[model->threads.count];
	     wait++)
		if (!wait->late_event && is_victim[model_thread(model, wait->event)->rank])
			cut_ns += wait_length_ns(wait);
	return cut_ns > finding->cost_ns / 10;
}

static void find_gain(const struct analysis *analysis, const struct replay *replay,
		      struct finding *finding, remedy_maker *make)
{
	const struct model *model = &analysis->model;
	AUTO_FREE bool *is_victim = ranks_of(model, finding->step, &finding->ranks);
	AUTO_FREE bool *is_cause = ranks_of(model, finding->step, &finding->cause_ranks);
	uint32_t first = model_rank(model, finding->step, finding->ranks.items[0]);
	struct span when = scope_span(&analysis->scope, first, finding->phase);
	struct remedy remedy = {analysis, replay, finding,	  is_victim,
				is_cause, when,	  {.when = when}, {0}};

	finding->has_gain = !rests_on_cut_waits(analysis, finding, is_victim) && make(&remedy);
	if (finding->has_gain)
		finding->gain_ns = most(0, replay_gain_ns(replay, &remedy.changes) -
						   (remedy.before.call_cuts
							    ? replay_gain_ns(replay, &remedy.before)
							    : 0));
	changes_free(&remedy.before, &replay->lanes);
	changes_free(&remedy.changes, &replay->lanes);
}

void gains_find(struct analysis *analysis)
{
	bool is_wanted = false;

	vector_for_each(finding, &analysis->findings.list) {
		remedy_maker *make = finding->ranks.count ? maker_for(finding) : NULL;
		const struct subject *subject = make ? subject_of(analysis) : NULL;

		is_wanted |= make != NULL;
		if (subject)
			find_gain(analysis, &subject->replay, finding, make);
	}
	if (is_wanted && analysis->gains->refusal)
		text_list_add(
			&analysis->findings.limits,
			format_text("no gains are given, since %s", analysis->gains->refusal));
	gains_free(analysis);
}

void gains_free(struct analysis *analysis)
{
	struct gains *gains = analysis->gains;

	if (gains) {
		split_free(&gains->split);
		subject_end(&gains->subject);
		free(gains->refusal);
		free(gains);
	}
	analysis->gains = NULL;
}
