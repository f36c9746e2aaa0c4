#include "analysis/replay/replay.h"

#include <assert.h>

#include "analysis/replay/legs.h"
#include "model/kernel_waits.h"

#define NOT_REACHED INT64_MIN

enum {
	/* The processor cannot see ahead by itself in so many lanes at once. */
	PREFETCHED = 16,
};

/* How the critical path leads to a moment. */
struct trail {
	int64_t work_ns; /* along all of it, of the work that `work_scales` are about */
	uint32_t from;	 /* the call at which it last left another lane */
} __attribute__((packed, aligned(4)));

struct runner {
	struct legs legs;
	int64_t time;
	struct trail trail;
	bool is_on_stack;
};

/* The last of what a step waits for. */
struct arrival {
	int64_t time;
	uint32_t call;
};

#define NO_ARRIVAL ((struct arrival){NOT_REACHED, 0})

/* How far a meeting's members have been looked at. */
struct gathering {
	uint32_t latest;
	uint32_t arrived;
};

/* Run `lane` until it reaches `event`; 0 for its end. */
struct errand {
	uint32_t lane;
	uint32_t event;
};

struct run {
	const struct model *model;
	struct course course;

	/* By event, less NOT_REACHED, so that a fresh array has none: a step's start. */
	int64_t *starts;
	struct trail *trails; /* by event, or NULL */
	struct runner *runners;
	struct gathering *gatherings;
	struct work_end {
		int64_t own;
		int64_t all; /* of the process's work up to it */
	} * work_ends;
	struct gpu_run {
		uint32_t done; /* so many pieces of its work have ended */
		bool is_running;
	} * gpus;	     /* by process */
	bool is_errand_done; /* by the lane that is running, which goes on while it can */
};

static int64_t start_of(const struct run *run, uint32_t event)
{
	return run->starts[event] + NOT_REACHED;
}

/* Moves `*arrival` on to the start of `other`, or returns `other` if its lane must run first. */
static uint32_t await(const struct run *run, uint32_t other, struct arrival *arrival)
{
	if (!other)
		return 0;
	if (!run->starts[other]) {
		if (run->is_errand_done || model_family(run->model, other) == FAMILY_DEVICE_WORK)
			return other;

		uint32_t lane = run->course.lanes->of_thread[run->model->events[other].thread];

		return run->runners[lane].is_on_stack ? 0 : other;
	}
	if (start_of(run, other) > arrival->time) {
		arrival->time = start_of(run, other);
		arrival->call = other;
	}
	return 0;
}

static uint32_t await_members(const struct run *run, uint32_t number, struct arrival *arrival)
{
	const struct meeting *meeting = &run->course.needs->meetings[number];
	struct gathering *gathering = &run->gatherings[number];
	struct arrival latest = NO_ARRIVAL;

	await(run, gathering->latest, &latest);
	for (; meeting->first_member + gathering->arrived < meeting[1].first_member;
	     gathering->arrived++) {
		uint32_t member =
			run->course.needs->members[meeting->first_member + gathering->arrived];

		if (await(run, member, &latest))
			return member;
		gathering->latest = latest.call;
	}
	return await(run, gathering->latest, arrival);
}

static uint32_t await_partners(const struct run *run, const struct partner *partners, size_t count,
			       struct arrival *arrival)
{
	uint32_t missing = 0;

	for (size_t at = 0; at < count && !missing; at++)
		missing = partners[at].is_meeting ? await_members(run, partners[at].number, arrival)
						  : await(run, partners[at].number, arrival);
	return missing;
}

/* The next functions run GPU work. Each returns a launch that has to be reached first, or 0. They
 * call each other at most once for each process, since a kernel needs only what really began before
 * it ended. NOLINTBEGIN(misc-no-recursion) */

static uint32_t await_work(const struct run *run, uint32_t process, uint32_t last);

static uint32_t start_work(const struct run *run, uint32_t work)
{
	const struct gpu_work *own = &run->model->gpu_work.items[work - 1];
	const struct queued_work *queued = &run->course.streams->queue[work];
	const struct work_end *ends = run->work_ends;
	struct arrival launch = NO_ARRIVAL;
	uint32_t missing = await(run, own->launch, &launch)
				   ?: await_work(run, model_thread(run->model, own->event)->process,
						 (uint32_t)most(queued->previous, queued->other));

	if (missing)
		return missing;

	int64_t start = launch.call ? launch.time + queued->launch_delay_ns : NOT_REACHED;

	if (queued->previous || queued->other)
		start = most(start, most(ends[queued->previous].own, ends[queued->other].own) +
					    queued->queue_delay_ns);
	else if (!launch.call)
		start = run->model->events[own->event].start;
	run->starts[own->event] = most(start, NOT_REACHED + 1) - NOT_REACHED;
	return 0;
}

static uint32_t await_kernels(const struct run *run, uint32_t kernel, struct arrival *arrival)
{
	partner_list partners = {0};
	uint32_t missing;

	course_add_partners(&run->course, kernel, &partners);
	while ((missing = await_partners(run, partners.items, partners.count, arrival))) {
		uint32_t work = (uint32_t)model_work_of(run->model, missing);

		/* It is no GPU work only in a damaged report. */
		missing = work ? start_work(run, work) : 0;
		if (missing || !work)
			break;
	}
	free(partners.items);
	return missing;
}

/* Without the time in which it waited for its partners. */
static int64_t work_length_ns(const struct run *run, const struct gpu_work *work)
{
	const struct model *model = run->model;
	const struct event *event = &model->events[work->event];
	struct span whole = {event->start, event->end};
	int64_t ns = changes_length_ns(run->course.changes, whole, work->event);
	uint32_t late = kernel_waits_latest(model, run->course.needs, work->event);

	if (late)
		ns = changes_part_ns(ns, whole,
				     (struct span){model->events[late].start, event->end});
	return changes_scaled_ns(
		ns, changes_work_scale(run->course.changes, model_thread(model, work->event)->rank,
				       model->events[work->launch ?: work->event].start));
}

static uint32_t end_work(const struct run *run, uint32_t work, bool is_first)
{
	const struct gpu_work *own = &run->model->gpu_work.items[work - 1];
	struct work_end *ends = run->work_ends;
	struct arrival partner = NO_ARRIVAL;
	uint32_t missing = (run->starts[own->event] ? 0 : start_work(run, work))
				   ?: await_kernels(run, own->event, &partner);

	if (missing)
		return missing;
	ends[work].own = least(END_OF_TIME, most(start_of(run, own->event), partner.time) +
						    work_length_ns(run, own));
	ends[work].all = most(ends[work].own, is_first ? NOT_REACHED : ends[work - 1].all);
	return 0;
}

/* Runs the process's work up to `last`. */
static uint32_t await_work(const struct run *run, uint32_t process, uint32_t last)
{
	struct gpu_run *gpu = &run->gpus[process];
	uint32_t first = run->course.streams->first_work[process];
	uint32_t missing = 0;

	if (gpu->is_running)
		return 0;
	gpu->is_running = true;
	while (first + gpu->done <= last &&
	       !(missing = end_work(run, first + gpu->done, !gpu->done)))
		gpu->done++;
	gpu->is_running = false;
	return missing;
}

/* NOLINTEND(misc-no-recursion) */

/* The functions for each kind of step move the runner from the step's start to its end, or return
 * an event that another lane has to reach first. */

static uint32_t pass_device_wait(const struct run *run, struct runner *runner,
				 const struct leg *leg)
{
	assert(run->course.streams); /* the ideal replay has none, and no such leg */

	struct device_wait wait = run->course.streams->waits[leg->step];
	uint32_t missing = await_work(run, model_thread(run->model, leg->step)->process, wait.work);

	if (missing)
		return missing;

	const struct work_end *end = &run->work_ends[wait.work];
	int64_t done = most(runner->time, wait.is_all ? end->all : end->own);

	runner->trail.work_ns += done - runner->time;
	runner->time = most(runner->time, done + leg->after_device_ns);
	return 0;
}

static uint32_t pass_call(const struct run *run, struct runner *runner, const struct leg *leg)
{
	struct arrival arrival = NO_ARRIVAL;
	uint32_t missing =
		await_partners(run, runner->legs.next_partner, leg->partner_count, &arrival);

	if (missing)
		return missing;
	if (leg->kind == LEG_IDEAL) {
		assert(runner->time <= leg->bounds.end);
		runner->time = least(most(most(runner->time, arrival.time), leg->bounds.start),
				     leg->bounds.end);
		return 0;
	}
	assert(leg->takes.own_ns >= 0);
	runner->time += leg->takes.own_ns;
	if (arrival.call && arrival.time + leg->takes.delay_ns > runner->time) {
		runner->time = arrival.time + leg->takes.delay_ns;
		if (run->trails)
			runner->trail =
				(struct trail){run->trails[arrival.call].work_ns, arrival.call};
	}
	return 0;
}

static void do_work(struct runner *runner, const struct leg *leg)
{
	runner->time = least(END_OF_TIME, runner->time + leg->work_ns);
	runner->trail.work_ns += leg->scaled_ns;
}

static void reach(const struct run *run, const struct runner *runner, uint32_t step)
{
	size_t ahead = (size_t)least((int64_t)step + PREFETCHED, (int64_t)run->model->event_count);

	run->starts[step] = runner->time - NOT_REACHED;
	if (run->trails)
		run->trails[step] = runner->trail;
	__builtin_prefetch(&run->starts[ahead]);
}

/* Returns an event that another lane has to reach first, or 0 when the errand is done. */
static uint32_t run_errand(struct run *run, struct errand errand)
{
	struct runner *runner = &run->runners[errand.lane];
	struct legs *legs = &runner->legs;

	run->is_errand_done = false;
	for (; legs->next != legs->end || legs_refill(legs, &run->course); legs_pass(legs)) {
		const struct leg *leg = legs->next;

		/* A lane may come back to a step that it has reached. */
		if (leg->kind == LEG_LAST || !run->starts[leg->step]) {
			do_work(runner, leg);
			if (leg->kind == LEG_LAST)
				continue;
			reach(run, runner, leg->step);
		}
		run->is_errand_done |= leg->step == errand.event;

		uint32_t missing = leg->kind == LEG_DEVICE_WAIT ? pass_device_wait(run, runner, leg)
								: pass_call(run, runner, leg);

		if (missing)
			return run->is_errand_done ? 0 : missing;
		runner->time = least(END_OF_TIME, runner->time);
	}
	/* A damaged report can make a call need something that is no lane's step. */
	if (errand.event && !run->is_errand_done)
		run->starts[errand.event] = run->model->events[errand.event].start - NOT_REACHED;
	return 0;
}

static void run_lanes(struct run *run)
{
	const struct model *model = run->model;
	const struct lanes *lanes = run->course.lanes;
	AUTO_FREE struct errand *stack = allocate(lanes->list.count, sizeof(*stack));

	run->starts = spill_allocate(model->spill, model->event_count, sizeof(*run->starts));
	run->gatherings = allocate(run->course.needs->meeting_count, sizeof(*run->gatherings));
	run->runners = allocate(lanes->list.count, sizeof(*run->runners));
	for (uint32_t lane = 0; lane < lanes->list.count; lane++) {
		struct walk walk = walk_begin(lanes, lane);

		run->runners[lane] = (struct runner){.legs.walk = walk, .time = walk.time};
	}
	for (uint32_t lane = 1; lane < lanes->list.count; lane++) {
		stack[0] = (struct errand){lane, 0};
		for (size_t depth = 1; depth;) {
			struct runner *runner = &run->runners[stack[depth - 1].lane];

			assert(depth <= lanes->list.count);
			runner->is_on_stack = true;

			uint32_t missing = run_errand(run, stack[depth - 1]);

			runner->is_on_stack = missing;
			if (missing)
				stack[depth++] = (struct errand){
					lanes->of_thread[model->events[missing].thread], missing};
			else
				depth--;
		}
	}
	free(run->gatherings);
	spill_free(model->spill, run->starts);
}

int64_t *replay_on_ideal_network(const struct model *model, const struct needs *needs)
{
	struct lanes lanes;
	struct run run = {
		.model = model,
		.course = {.lanes = &lanes, .needs = needs, .changes = &(struct changes){0}}};
	int64_t *ends = allocate(model->threads.count, sizeof(*ends));

	lanes_begin(&lanes, model);
	run_lanes(&run);
	for (size_t thread = 1; thread < model->threads.count; thread++)
		ends[thread] = run.runners[thread].time;
	free(run.runners);
	lanes_free(&lanes);
	return ends;
}

/* When the last of a launch's lanes reaches MPI_Init, MPI_Finalize and its end. They leave those
 * two calls together, so the three parts of the run each get shorter by themselves. */
struct finish {
	int64_t real[LANE_SLOTS];
	int64_t replayed[LANE_SLOTS];
	uint32_t last_lane;
};

static void note_finish(const struct run *run, uint32_t index, struct finish *finish)
{
	const struct lane *lane = &run->course.lanes->list.items[index];
	struct span parts[] = {lane->before, lane->thread.active, lane->after};
	bool is_first = !finish->last_lane;

	for (enum lane_slot part = 0; part < LANE_SLOTS; part++) {
		int64_t end = part == SLOT_LAST
				      ? run->runners[index].time
				      : parts[part].end - span_ns(parts[part]) +
						changes_length_ns(
							run->course.changes, parts[part],
							lanes_slot(run->course.lanes, index, part));

		if (is_first || parts[part].end > finish->real[part])
			finish->real[part] = parts[part].end;
		if (is_first || end > finish->replayed[part]) {
			finish->replayed[part] = end;
			finish->last_lane =
				part == SLOT_LAST || is_first ? index : finish->last_lane;
		}
	}
}

static void follow_trail(const struct run *run, uint32_t lane, int64_t *path_work_ns)
{
	uint32_t rank = run->course.lanes->list.items[lane].thread.rank;
	struct trail trail = run->runners[lane].trail;

	for (; trail.from; trail = run->trails[trail.from]) {
		path_work_ns[rank] += trail.work_ns - run->trails[trail.from].work_ns;
		rank = model_thread(run->model, trail.from)->rank;
	}
	path_work_ns[rank] += trail.work_ns;
}

int64_t replay_length_ns(const struct replay *replay, const struct changes *changes,
			 int64_t *path_work_ns)
{
	const struct lanes *lanes = &replay->lanes;
	const struct model *model = lanes->model;
	AUTO_FREE struct transfer_time *times =
		transfers_time(&replay->transfers, changes->network);
	AUTO_FREE struct work_end *work_ends =
		allocate(model->gpu_work.count + 1, sizeof(*work_ends));
	AUTO_FREE struct gpu_run *gpus = allocate(model->processes.count, sizeof(*gpus));
	AUTO_FREE struct finish *finishes = allocate(lanes->launch_count + 1, sizeof(*finishes));
	struct run run = {.model = model,
			  .course = {lanes, replay->transfers.needs, changes, &replay->transfers,
				     &replay->streams, times},
			  .work_ends = work_ends,
			  .gpus = gpus};
	int64_t length_ns = replay->measured_ns;

	work_ends[0].own = NOT_REACHED;
	if (path_work_ns)
		run.trails = spill_allocate(model->spill, model->event_count, sizeof(*run.trails));
	run_lanes(&run);
	for (uint32_t lane = 1; lane < lanes->list.count; lane++)
		if (lanes->list.items[lane].launch)
			note_finish(&run, lane, &finishes[lanes->list.items[lane].launch]);
	for (const struct finish *finish = finishes + 1; finish <= finishes + lanes->launch_count;
	     finish++) {
		for (enum lane_slot part = 0; part < LANE_SLOTS; part++)
			length_ns = least(END_OF_TIME,
					  length_ns + finish->replayed[part] - finish->real[part]);
		if (path_work_ns)
			follow_trail(&run, finish->last_lane, path_work_ns);
	}
	if (run.trails)
		spill_free(model->spill, run.trails);
	free(run.runners);
	return most(0, length_ns);
}

static int64_t recorded_ns(const struct model *model)
{
	span_set recorded = {0};

	vector_for_each(rank, &model->ranks)
		span_set_gather(&recorded, &rank->recorded, ALL_TIME);
	span_set_sort(&recorded);

	int64_t ns = span_set_ns(&recorded, ALL_TIME);

	free(recorded.items);
	return ns;
}

int replay_begin(struct replay *replay, const struct model *model, const struct needs *needs)
{
	*replay = (struct replay){.measured_ns = recorded_ns(model)};
	lanes_begin(&replay->lanes, model);
	lanes_lead(&replay->lanes);
	transfers_find(&replay->transfers, &replay->lanes, needs);
	if (streams_find(&replay->streams, &replay->lanes) < 0)
		return -1;
	if (model->gpu_work.count)
		lanes_join(&replay->lanes);
	replay->replayed_ns = replay_length_ns(replay, &(struct changes){0}, NULL);
	return 0;
}

void replay_end(struct replay *replay)
{
	streams_free(&replay->streams);
	transfers_free(&replay->transfers);
	lanes_free(&replay->lanes);
}
