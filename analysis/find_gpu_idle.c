/* Goes through each GPU's work in order, and charges each gap to what the thread that launched the
 * next piece was doing meanwhile. */
#include <string.h>

#include "analysis/activity.h"
#include "analysis/finders.h"
#include "base/map.h"
#include "base/words.h"

enum {
	/* A gap up to this long is the cost of launching, whatever range it falls in. */
	LAUNCH_GAP_NS = 30 * 1000,
	MAX_SAMPLED_THREADS = 8,
};

enum idleness {
	IDLE_HOST,
	IDLE_LAUNCHES,
	IDLE_MPI,
	IDLE_NCCL,
	IDLE_SMALL_RANGES,
};

struct charge {
	struct charge_key {
		int64_t step;
		uint32_t why;
		uint32_t name; /* of the range or call, for IDLE_HOST */
	} key;
	struct finding finding;
	int64_t edge_ns; /* before the GPU's first work and after its last */
	int64_t gaps;
	profile_parts host_time; /* in the gaps, for IDLE_HOST */
	size_t last_gpu;	 /* whose recorded time is in the finding's base */
};

struct survey {
	struct analysis *analysis;
	struct map numbers; /* from 1 */
	VECTOR(struct charge) charges;
	struct activity_reader *readers;
	span_set *told; /* by rank: when other ranks' kernels waited for it, which has its own
			   finding */
	/* Of the GPU in hand. */
	size_t gpu; /* from 1 */
	/* When any process that gave it work was; in the main loop alone, since a GPU has nothing
	 * to do during start-up. */
	span_set recorded;
	bool is_shared;
};

static struct charge *charge_at(struct survey *survey, struct charge_key key, enum phase phase)
{
	int64_t *number = map_at(&survey->numbers, &key, sizeof(key));

	if (!*number) {
		*vector_push(&survey->charges) =
			(struct charge){.key = key, .finding = {.step = key.step, .phase = phase}};
		*number = (int64_t)survey->charges.count;
	}
	return &survey->charges.items[*number - 1];
}

static struct charge *charge_of(struct survey *survey, uint32_t thread, enum idleness why,
				uint32_t name)
{
	const struct model *model = &survey->analysis->model;
	uint32_t rank = model->threads.items[thread].rank;
	struct charge *charge =
		charge_at(survey, (struct charge_key){model->ranks.items[rank].step, why, name},
			  scope_main_phase(&survey->analysis->scope, rank));

	if (charge->last_gpu != survey->gpu)
		charge->finding.base_ns += span_set_ns(&survey->recorded, ALL_TIME);
	charge->last_gpu = survey->gpu;
	return charge;
}

/* A shared GPU idles only while none of its ranks gives it work. */
static void add_cost(const struct survey *survey, struct charge *charge, uint32_t next,
		     struct span gap, int64_t cost_ns)
{
	const struct model *model = &survey->analysis->model;
	struct finding *finding = &charge->finding;

	if (!cost_ns)
		return;
	finding->cost_ns += cost_ns;
	charge->gaps++;
	*vector_push(&finding->excess) =
		(struct excess){gap, survey->is_shared ? 0 : model_thread(model, next)->rank};
	rank_set_add(&finding->ranks, model->ranks.items[model_thread(model, next)->rank].number);
	if (gap.end - gap.start > finding->worst.end - finding->worst.start) {
		finding->worst = gap;
		finding->event_id = model_event_id(model, next);
	}
}

static void add_host_time(profile_parts *parts, uint32_t thread, struct span span)
{
	struct profile_part *part = NULL;

	vector_for_each(each, parts)
		part = each->thread == thread ? each : part;
	if (!part && parts->count == MAX_SAMPLED_THREADS)
		return;
	if (!part) {
		part = vector_push(parts);
		*part = (struct profile_part){.thread = thread, .weight = 1};
	}
	*vector_push(&part->spans) = span;
}

static void charge_activity(struct survey *survey, uint32_t thread, const struct activity *now,
			    uint32_t next)
{
	const struct model *model = &survey->analysis->model;
	bool is_mpi = model_is_mpi(model, now->call);
	bool is_own = !activity_is_library_call(model, now->call);
	uint32_t name = is_mpi ? 0 : model->events[is_own ? now->range : now->call].name;
	enum idleness why = is_mpi ? IDLE_MPI : IDLE_HOST;
	int64_t ns = span_ns(now->span);

	/* A wait for another rank is that rank's doing. */
	if (is_mpi)
		ns -= waits_within_ns(&survey->analysis->waits, thread, now->span);
	if (next && model_role(model, now->call) != ROLE_INIT) {
		struct charge *charge = charge_of(survey, thread, why, name);

		add_cost(survey, charge, next, now->span, ns);
		if (!is_mpi)
			add_host_time(&charge->host_time, thread, now->span);
	} else if (is_own && now->range) {
		charge_of(survey, thread, why, name)->edge_ns += ns;
	}
}

/* `next` is the work after the gap, or 0 if the gap is at an edge. */
static void charge_host(struct survey *survey, uint32_t thread, struct span gap, uint32_t next)
{
	uint32_t rank = survey->analysis->model.threads.items[thread].rank;
	span_set untold = {0};
	struct activity now;

	span_set_for_each(recorded, &survey->recorded, gap)
		span_set_gather_rest(&untold, &survey->told[rank], span_common(*recorded, gap));
	vector_for_each(rest, &untold)
		while (activity_next(&survey->readers[thread], rest, &now))
			charge_activity(survey, thread, &now, next);
	free(untold.items);
}

static void charge_gap(struct survey *survey, struct span gap, const struct gpu_work *next)
{
	const struct model *model = &survey->analysis->model;
	const struct event *launch = &model->events[next->launch];

	if (!next->launch)
		return;
	if (gap.end - gap.start > LAUNCH_GAP_NS) {
		gap.end = least(gap.end, launch->end);
		charge_host(survey, launch->thread, gap, next->event);
	} else if (launch->end > gap.start - LAUNCH_GAP_NS) {
		add_cost(survey, charge_of(survey, launch->thread, IDLE_LAUNCHES, 0), next->event,
			 gap, span_set_ns(&survey->recorded, gap));
	}
}

/* The time in which NCCL's kernels ran and nothing else did. Their waits for other ranks are those
 * ranks' doing. */
static void charge_nccl(struct survey *survey, const struct gpu_work *work, size_t count)
{
	const struct model *model = &survey->analysis->model;
	int64_t computes_until = INT64_MIN;
	uint32_t last = 0;

	for (size_t index = 0; index < count; index++) {
		const struct event *event = &model->events[work[index].event];
		int64_t next =
			index + 1 < count ? model->events[work[index + 1].event].start : INT64_MAX;

		if (model_role(model, work[index].event) != ROLE_COMMUNICATION_KERNEL)
			computes_until = most(computes_until, event->end);
		else if (!last || event->end > model->events[last].end)
			last = work[index].event;

		uint32_t late = kernel_waits_latest(model, &survey->analysis->needs, last);
		struct span alone = {most(most(event->start, computes_until),
					  late ? model->events[late].start : INT64_MIN),
				     least(next, model->events[last].end)};

		if (last && alone.start < alone.end)
			add_cost(survey,
				 charge_of(survey, model->events[last].thread, IDLE_NCCL, 0), last,
				 alone, span_set_ns(&survey->recorded, alone));
	}
}

/* Readers go only forwards, and a thread may give work to several GPUs. */
static void turn_to_gpu(struct survey *survey, const struct gpu_work *work, size_t count)
{
	const struct model *model = &survey->analysis->model;
	const struct scope *scope = &survey->analysis->scope;
	const struct process *last = NULL;

	survey->gpu++;
	survey->recorded.count = 0;
	survey->is_shared = false;
	for (const struct gpu_work *each = work; each < work + count; each++) {
		uint32_t thread = model->events[each->event].thread;

		activity_rewind(&survey->readers[thread]);
		activity_rewind(&survey->readers[model->events[each->launch].thread]);
		if (model_process_of(model, thread) != last) {
			survey->is_shared |=
				last && last->rank != model->threads.items[thread].rank;
			last = model_process_of(model, thread);
			span_set_gather(
				&survey->recorded, &last->recorded,
				scope_span(scope, last->rank, scope_main_phase(scope, last->rank)));
			span_set_sort(&survey->recorded);
		}
	}
}

static void survey_gpu(struct survey *survey, const struct gpu_work *work, size_t count)
{
	const struct model *model = &survey->analysis->model;
	const struct thread *threads = model->threads.items;
	uint32_t thread = model->events[work->event].thread;
	int64_t busy_until = model->events[work->event].start;

	turn_to_gpu(survey, work, count);
	charge_host(survey, thread, (struct span){threads[thread].active.start, busy_until}, 0);
	for (size_t index = 0; index < count; index++) {
		const struct event *event = &model->events[work[index].event];

		if (event->start > busy_until)
			charge_gap(survey, (struct span){busy_until, event->start}, &work[index]);
		busy_until = most(busy_until, event->end);
		thread = event->thread;
	}
	charge_host(survey, thread, (struct span){busy_until, threads[thread].active.end}, 0);
	charge_nccl(survey, work, count);
}

static char *circumstance(const struct model *model, const struct charge *charge)
{
	if (charge->key.why == IDLE_LAUNCHES)
		return format_text(
			"in %lld short gaps, as the host cannot launch work as fast as the "
			"GPU does it",
			(long long)charge->gaps);
	if (charge->key.why == IDLE_MPI)
		return copy_text("while the host moved data with MPI");
	if (charge->key.why == IDLE_NCCL)
		return copy_text("while only NCCL's kernels ran");
	if (charge->key.why == IDLE_SMALL_RANGES)
		return copy_text("while the host was in ranges of which none alone has much of it");
	if (!charge->key.name)
		return copy_text("while the host ran its own code, outside any range");
	return format_text(role_is_range(model->names->roles[charge->key.name])
				   ? "while the host was in range \"%s\""
				   : "while the host was in %s",
			   names_fetch(model->names, charge->key.name).text);
}

/* Gives the finding the host's function in the gaps, and returns a sentence on it, or "". */
static char *take_place(struct analysis *analysis, struct charge *charge, enum doing *doing)
{
	int64_t sampled_ns = 0;

	vector_for_each(part, &charge->host_time) {
		span_set_sort(&part->spans);
		sampled_ns += span_set_ns(&part->spans, ALL_TIME);
	}

	struct profile profile =
		profile_find(&analysis->model, &analysis->frames, &charge->host_time);
	char *words = finding_take_main_place(&charge->finding, &profile, sampled_ns);

	if (*words) {
		*doing = profile.places.items->doing;
		charge->finding.cause = doing_names[*doing];
	}
	profile_free(&profile);
	return words;
}

static const char *advice_for(enum idleness why, enum doing doing)
{
	static const char *const advice[] = {
		"Move that work to the GPU, or launch the next kernels before it and synchronise later.",
		"Fuse small kernels, replay them as a CUDA graph, or synchronise less often.",
		"Launch the work that needs no remote data before the exchange, in another stream.",
		"Give NCCL a stream of its own, and compute in another meanwhile.",
	};

	if (doing == DOING_IO)
		return "Read ahead, and write behind, in other threads or processes.";
	return doing == DOING_GC ? "Call gc.freeze() after start-up, or collect less often."
				 : advice[why == IDLE_SMALL_RANGES ? IDLE_HOST : why];
}

static void word(struct analysis *analysis, struct charge *charge)
{
	const struct findings *findings = &analysis->findings;
	static const char *const kinds[] = {"gpu-idle", "gpu-launch-bound", "gpu-no-overlap",
					    "gpu-no-overlap", "gpu-idle"};
	enum doing doing = DOING_WORK;
	AUTO_FREE char *place = take_place(analysis, charge, &doing);
	struct finding *finding = &charge->finding;
	AUTO_FREE char *who = findings_who(findings, finding->step, &finding->ranks);
	AUTO_FREE char *numbers = rank_set_numbers(&finding->ranks);
	AUTO_FREE char *condition = rank_set_condition(&finding->ranks, "rank");
	AUTO_FREE char *when = circumstance(findings->model, charge);

	rank_set_read(&finding->cause_ranks, numbers);
	finding->kind = copy_text(kinds[charge->key.why]);
	finding->text = format_text(
		"The GPU of %s computed nothing for %s, %.0f%% of its %s %s, %s.%s", who,
		words_duration(finding->cost_ns).text, findings_percent(findings, finding),
		words_duration(finding->base_ns).text,
		finding->phase == PHASE_LOOP ? "in the main loop" : "of recorded time", when,
		place);
	finding->advice = copy_text(advice_for(charge->key.why, doing));
	finding->query = format_text(
		"SELECT rank, %s step = %lld AND %s GROUP BY 1, 2 ORDER BY 4 DESC",
		charge->key.why == IDLE_NCCL
			? "name, count(*) AS kernels, sum(duration) AS total_ns FROM events "
			  "WHERE role = 'communication-kernel' AND"
			: "next_name, count(*) AS gaps, sum(idle_ns) AS idle_ns FROM gpu_idle WHERE",
		(long long)finding->step, condition);
}

static span_set *find_told(const struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	const struct waits *waits = &analysis->waits;
	span_set *told = allocate(model->ranks.count, sizeof(*told));

	for (uint32_t at = 1; at < waits->thread_first[model->threads.count]; at++) {
		const struct wait *wait = &waits->list[at];
		const struct rank *victim =
			&model->ranks.items[model_thread(model, wait->event)->rank];
		uint32_t cause = model->threads.items[wait->cause_thread].rank;
		const struct finding *finding =
			wait_is_of_kernel(model, wait)
				? findings_about(&analysis->findings, wait_kind_names[wait->kind],
						 victim->step, victim->number)
				: NULL;

		if (finding && finding->cause &&
		    rank_set_has(&finding->cause_ranks, model->ranks.items[cause].number))
			*vector_push(&told[cause]) = (struct span){wait->start, wait_end(wait)};
	}
	for (size_t rank = 0; rank < model->ranks.count; rank++)
		span_set_sort(&told[rank]);
	return told;
}

static void add_charge(struct charge *sum, const struct charge *part)
{
	struct finding *finding = &sum->finding;

	finding->cost_ns += part->finding.cost_ns;
	finding->base_ns = most(finding->base_ns, part->finding.base_ns);
	if (span_ns(part->finding.worst) > span_ns(finding->worst)) {
		finding->worst = part->finding.worst;
		finding->event_id = part->finding.event_id;
	}
	vector_for_each(rank, &part->finding.ranks)
		rank_set_add(&finding->ranks, *rank);
	vector_for_each(excess, &part->finding.excess)
		*vector_push(&finding->excess) = *excess;
	vector_for_each(time, &part->host_time)
		vector_for_each(span, &time->spans)
			add_host_time(&sum->host_time, time->thread, *span);
}

/* A program with a range for each layer or operator must not lose the finding that it would get
 * without them. */
static void join_small_ranges(struct survey *survey)
{
	const struct names *names = survey->analysis->model.names;

	for (size_t index = 0, count = survey->charges.count; index < count; index++) {
		const struct charge part = survey->charges.items[index];

		if (part.finding.cost_ns && role_is_range(names->roles[part.key.name]) &&
		    !findings_matter(&survey->analysis->findings, &part.finding))
			add_charge(
				charge_at(survey,
					  (struct charge_key){part.key.step, IDLE_SMALL_RANGES, 0},
					  part.finding.phase),
				&part);
	}
}

static int by_gpu_and_start(const void *left, const void *right, void *state)
{
	const struct event *events = state;
	const struct gpu_work *one = left;
	const struct gpu_work *other = right;

	return order_of(one->gpu, other->gpu)
		       ?: order_of(events[one->event].start, events[other->event].start);
}

void find_gpu_idle(struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	size_t count = model->gpu_work.count;
	AUTO_FREE struct gpu_work *work = allocate(count, sizeof(*work));
	struct survey survey = {.analysis = analysis};

	if (!count)
		return;
	survey.readers = activity_readers_new(model);
	survey.told = find_told(analysis);
	memcpy(work, model->gpu_work.items, count * sizeof(*work));
	qsort_r(work, count, sizeof(*work), by_gpu_and_start, model->events);
	for (size_t first = 0, next; first < count; first = next) {
		next = COUNT_LEADING(index, count, work[index].gpu <= work[first].gpu);
		survey_gpu(&survey, work + first, next - first);
	}
	vector_for_each(charge, &survey.charges) {
		/* A phase of the loop idles the GPU in the first or last round too; set-up does
		 * not. */
		if (charge->edge_ns <= charge->finding.cost_ns)
			charge->finding.cost_ns += charge->edge_ns;
	}
	join_small_ranges(&survey);
	vector_for_each(charge, &survey.charges) {
		if (findings_matter(&analysis->findings, &charge->finding)) {
			word(analysis, charge);
			findings_add(&analysis->findings, &charge->finding);
		}
		finding_free(&charge->finding);
		profile_parts_free(&charge->host_time);
	}
	activity_readers_free(survey.readers);
	for (size_t rank = 0; rank < model->ranks.count; rank++)
		free(survey.told[rank].items);
	free(survey.told);
	free(survey.recorded.items);
	map_clear(&survey.numbers);
	free(survey.charges.items);
}
