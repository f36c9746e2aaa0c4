#include "analysis/scope.h"

#include "base/failure.h"

enum {
	/* The edges of a loop are known to within an iteration, which must be a small part of it.
	 */
	MIN_ITERATIONS = 10,
	MAX_LAG_ITERATIONS = 3,
};

static void cut(span_set *set, struct span time)
{
	span_set kept = {0};

	span_set_gather(&kept, set, time);
	free(set->items);
	*set = kept;
}

static int cut_model(struct model *model, struct span time)
{
	bool has_time = false;

	vector_for_each(process, &model->processes)
		cut(&process->recorded, time);
	vector_for_each(rank, &model->ranks) {
		cut(&rank->recorded, time);
		has_time |= rank->recorded.count > 0;
	}
	vector_for_each(thread, &model->threads) {
		thread->active = span_common(thread->active, time);
		thread->active.end = most(thread->active.start, thread->active.end);
		thread->work_end = least(thread->work_end, time.end);
	}
	return has_time ? 0
			: fail("nothing was recorded in that time; the view `recorded` says when "
			       "anything was");
}

int scope_choose(struct scope *scope, struct model *model, const struct filter *filter)
{
	AUTO_FREE bool *is_chosen = allocate(model->processes.count, sizeof(*is_chosen));

	filter = filter ?: &(const struct filter){0};
	*scope = (struct scope){.model = model,
				.is_chosen = allocate(model->ranks.count, sizeof(bool)),
				.loops = allocate(model->ranks.count, sizeof(struct main_loop))};
	if (filter_time(filter, &scope->time) < 0 || filter_processes(filter, model, is_chosen) < 0)
		return -1;
	for (size_t process = 0; process < model->processes.count; process++)
		scope->is_chosen[model->processes.items[process].rank] |= is_chosen[process];
	return filter->time ? cut_model(model, scope->time) : 0;
}

void scope_free(struct scope *scope)
{
	free(scope->is_chosen);
	free(scope->loops);
}

void scope_set_loop(struct scope *scope, uint32_t rank, struct main_loop loop)
{
	if (loop.iterations >= MIN_ITERATIONS)
		scope->loops[rank] = loop;
}

/* A step's loop ends when its last rank's does, so a rank that is done early waits within it. It
 * begins with its first rank's, unless the loops run together and one rank starts up much later. */
static struct main_loop join(const struct main_loop *loops, size_t count)
{
	struct span shared = ALL_TIME;
	struct main_loop all = {{INT64_MAX, INT64_MIN}, 0};
	int64_t iteration_ns = 0;

	for (const struct main_loop *loop = loops; loop < loops + count; loop++) {
		if (!loop->iterations)
			continue;
		shared = span_common(shared, loop->span);
		iteration_ns = most(iteration_ns, span_ns(loop->span) / loop->iterations);
		all = (struct main_loop){{least(all.span.start, loop->span.start),
					  most(all.span.end, loop->span.end)},
					 most(all.iterations, loop->iterations)};
	}
	if (!all.iterations)
		return (struct main_loop){0};
	if (2 * span_ns(shared) > span_ns(all.span) &&
	    shared.start - all.span.start > MAX_LAG_ITERATIONS * iteration_ns)
		all.span.start = shared.start;
	return all;
}

void scope_join_loops(struct scope *scope)
{
	for (uint32_t first = 1; first < scope->model->ranks.count;) {
		uint32_t end = model_step_end(scope->model, first);

		for (struct main_loop joined = join(scope->loops + first, end - first);
		     first < end;)
			scope->loops[first++] = joined;
	}
}

enum phase scope_phase_at(const struct scope *scope, uint32_t rank, int64_t time)
{
	const struct main_loop *loop = &scope->loops[rank];

	if (!loop->iterations)
		return PHASE_WHOLE;
	if (time < loop->span.start)
		return PHASE_START_UP;
	return time < loop->span.end ? PHASE_LOOP : PHASE_SHUT_DOWN;
}

struct span scope_span(const struct scope *scope, uint32_t rank, enum phase phase)
{
	struct span loop = scope->loops[rank].span;
	const struct span spans[PHASES] = {
		[PHASE_WHOLE] = ALL_TIME,
		[PHASE_LOOP] = loop,
		[PHASE_START_UP] = {ALL_TIME.start, loop.start},
		[PHASE_SHUT_DOWN] = {loop.end, ALL_TIME.end},
	};

	return span_common(spans[phase], scope->time);
}

enum phase scope_main_phase(const struct scope *scope, uint32_t rank)
{
	if (!scope->loops[rank].iterations)
		return PHASE_WHOLE;
	if (span_ns(scope_span(scope, rank, PHASE_LOOP)))
		return PHASE_LOOP;
	return scope_phase_at(scope, rank, scope->time.start);
}

struct span scope_active(const struct scope *scope, uint32_t rank, enum phase phase)
{
	const struct model *model = scope->model;

	return span_common(scope_span(scope, rank, phase),
			   model->threads.items[model->ranks.items[rank].main_thread].active);
}

int64_t scope_active_ns(const struct scope *scope, uint32_t rank, enum phase phase)
{
	return span_set_ns(&scope->model->ranks.items[rank].recorded,
			   scope_active(scope, rank, phase));
}

const char *phase_name(enum phase phase)
{
	static const char *const names[PHASES] = {NULL, "main-loop", "start-up", "shut-down"};

	return names[phase];
}
