#include "analysis/replay.h"

#include <assert.h>

#define NOT_REACHED INT64_MIN

struct runner {
	size_t position;
	int64_t real_ns; /* where its last MPI call ended */
	int64_t ideal_ns;
	bool is_on_stack;
};

/* How far a meeting's members have been looked at. */
struct gathering {
	int64_t latest_ns;
	uint32_t arrived;
};

/* Run `thread` until it reaches `event`; 0 for its end. */
struct errand {
	uint32_t thread;
	uint32_t event;
};

struct replay {
	const struct model *model;
	const struct needs *needs;
	int64_t *ideal_starts; /* by event, less NOT_REACHED, so that a fresh array has none */
	struct runner *runners;
	struct gathering *gatherings;
};

/* Moves `*ready` on to the start of `other`, or returns `other` if its thread must run first. */
static uint32_t await(const struct replay *replay, uint32_t other, int64_t *ready)
{
	if (replay->ideal_starts[other])
		*ready = most(*ready, replay->ideal_starts[other] + NOT_REACHED);
	else if (!replay->runners[replay->model->events[other].thread].is_on_stack)
		return other;
	return 0;
}

static uint32_t await_members(const struct replay *replay, uint32_t number, int64_t *ready)
{
	const struct meeting *meeting = &replay->needs->meetings[number];
	struct gathering *gathering = &replay->gatherings[number];

	if (!gathering->arrived)
		gathering->latest_ns = NOT_REACHED;
	for (; meeting->first_member + gathering->arrived < meeting[1].first_member;
	     gathering->arrived++) {
		uint32_t member =
			replay->needs->members[meeting->first_member + gathering->arrived];

		if (await(replay, member, &gathering->latest_ns))
			return member;
	}
	*ready = most(*ready, gathering->latest_ns);
	return 0;
}

static uint32_t await_need(const struct replay *replay, uint32_t event, const struct need *need,
			   int64_t *ready)
{
	const struct model *model = replay->model;

	if (need->kind < NEED_MEETING)
		return need->kind == NEED_SEND ? await(replay, need->other, ready) : 0;

	const struct meeting *meeting = &replay->needs->meetings[need->other];
	enum role role = model_role(model, meeting->root);

	if (role == ROLE_BROADCAST || role == ROLE_START_BROADCAST)
		return can_have_held(model, event, meeting->root)
			       ? await(replay, meeting->root, ready)
			       : 0;
	if ((meeting->root && need->kind != NEED_AS_ROOT) ||
	    !can_have_held(model, event, meeting->last))
		return 0;
	return await_members(replay, need->other, ready);
}

/* Returns an event that another thread has to reach first, or 0 when the errand is done. */
static uint32_t run(const struct replay *replay, struct errand errand)
{
	const struct model *model = replay->model;
	const struct thread *thread = &model->threads.items[errand.thread];
	struct runner *runner = &replay->runners[errand.thread];

	for (; runner->position < thread->event_count; runner->position++) {
		uint32_t index = thread_event(thread, runner->position);
		const struct event *event = &model->events[index];
		struct span real = {most(event->start, runner->real_ns),
				    least(event->end, thread->active.end)};
		int64_t ready = runner->ideal_ns + real.start - runner->real_ns;

		replay->ideal_starts[index] = ready - NOT_REACHED;
		if (index == errand.event)
			return 0;
		if (!model_is_mpi(model, index) || real.start >= real.end)
			continue;
		needs_for_each(need, replay->needs, index) {
			uint32_t missing = await_need(replay, index, need, &ready);

			if (missing)
				return missing;
		}
		ready = event->is_open ? real.end : least(ready, real.end);
		assert(runner->ideal_ns <= runner->real_ns && runner->ideal_ns <= ready);
		runner->real_ns = real.end;
		runner->ideal_ns = ready;
	}
	/* A damaged report can make a call need something that is in no thread's list. */
	if (errand.event)
		replay->ideal_starts[errand.event] =
			model->events[errand.event].start - NOT_REACHED;
	return 0;
}

int64_t *replay(const struct model *model, const struct needs *needs)
{
	size_t threads = model->threads.count;
	int64_t *starts = spill_allocate(model->spill, model->event_count, sizeof(*starts));
	AUTO_FREE struct runner *runners = allocate(threads, sizeof(*runners));
	AUTO_FREE struct gathering *gatherings =
		allocate(needs->meeting_count, sizeof(*gatherings));
	AUTO_FREE struct errand *stack = allocate(threads, sizeof(*stack));
	struct replay replay = {model, needs, starts, runners, gatherings};
	int64_t *ideal_ends = allocate(threads, sizeof(*ideal_ends));

	for (size_t thread = 0; thread < threads; thread++)
		runners[thread].real_ns = runners[thread].ideal_ns =
			model->threads.items[thread].active.start;
	for (uint32_t thread = 1; thread < threads; thread++) {
		stack[0] = (struct errand){thread, 0};
		for (size_t depth = 1; depth;) {
			struct runner *runner = &runners[stack[depth - 1].thread];

			assert(depth <= threads);
			runner->is_on_stack = true;

			uint32_t missing = run(&replay, stack[depth - 1]);

			runner->is_on_stack = missing;
			if (missing)
				stack[depth++] =
					(struct errand){model->events[missing].thread, missing};
			else
				depth--;
		}
		ideal_ends[thread] =
			runners[thread].ideal_ns +
			most(0, model->threads.items[thread].active.end - runners[thread].real_ns);
	}
	spill_free(model->spill, starts);
	return ideal_ends;
}
