#include "analysis/replay/lanes.h"

void lanes_begin(struct lanes *lanes, const struct model *model)
{
	*lanes = (struct lanes){.model = model,
				.of_thread = allocate(model->threads.count, sizeof(uint32_t))};
	for (uint32_t thread = 0; thread < model->threads.count; thread++) {
		*vector_push(&lanes->list) = (struct lane){.thread = model->threads.items[thread]};
		lanes->of_thread[thread] = thread;
	}
}

static uint32_t find_init(const struct model *model, const struct thread *thread)
{
	for (size_t position = 0; thread->mpi_count && position < thread->event_count; position++) {
		uint32_t event = thread_event(thread, position);

		if (model->events[event].start > thread->active.start)
			break;
		if (model_role(model, event) == ROLE_INIT)
			return event;
	}
	return 0;
}

static struct span recorded_extent(const struct process *process)
{
	const span_set *recorded = &process->recorded;

	return (struct span){recorded->items->start, recorded->items[recorded->count - 1].end};
}

static struct span inside(struct span span, struct span whole)
{
	int64_t start = least(most(span.start, whole.start), whole.end);

	return (struct span){start, least(most(span.end, start), whole.end)};
}

/* Another thread than the leading one may have begun and ended MPI. A call that never ended is left
 * out, since nothing tells what it waited for. */
static void find_edges(const struct model *model, struct lane *lane, uint32_t process_index)
{
	const struct process *process = &model->processes.items[process_index];
	struct span whole = recorded_extent(process);
	struct span *active = &lane->thread.active;
	uint32_t first = process->first_thread;

	*active = whole;
	lane->before = (struct span){whole.start, whole.start};
	lane->after = (struct span){whole.end, whole.end};
	for (uint32_t other = first; first && model_same_process(model, first, other); other++) {
		const struct thread *thread = &model->threads.items[other];
		uint32_t init = find_init(model, thread);

		if (init) {
			lane->before.end = model->events[init].start;
			active->start = model->events[init].end;
		}
		if (thread->finalize) {
			lane->after.start = model->events[thread->finalize].end;
			active->end = model->events[thread->finalize].start;
		}
	}
	if (lane->thread.mpi_count)
		active->end = least(active->end, lane->thread.work_end);
	/* The model may have been cut to a part of the run. */
	*active = inside(*active, whole);
	lane->before = inside(lane->before, whole);
	lane->after = inside(lane->after, whole);
}

static void lead_process(struct lanes *lanes, uint32_t index)
{
	const struct model *model = lanes->model;
	const struct process *process = &model->processes.items[index];
	uint32_t lead = process->main_thread;

	if (!process->recorded.count)
		return;
	if (!lead) {
		lead = (uint32_t)lanes->list.count;
		*vector_push(&lanes->list) = (struct lane){.thread = {.tid = process->pid,
								      .process_id = process->id,
								      .process = index,
								      .rank = process->rank}};
	}
	lanes->list.items[lead].launch = 1;
	find_edges(model, &lanes->list.items[lead], index);
}

/* Without events: the last process that lived half as long as the rank, since wrappers come first.
 */
static uint32_t main_process(const struct model *model, uint32_t rank)
{
	const struct rank *own = &model->ranks.items[rank];
	const struct process *processes = model->processes.items;

	if (model->threads.items[own->main_thread].own_count)
		return own->main_process;
	for (size_t index = COUNT_LEADING(at, model->processes.count, processes[at].rank <= rank);
	     processes[--index].rank == rank;)
		if (2 * span_ns(processes[index].life) >= span_ns(own->life))
			return (uint32_t)index;
	return own->main_process;
}

static int by_start(const void *left, const void *right, void *state)
{
	const struct lane *list = state;

	return order_of(list[*(const uint32_t *)left].before.start,
			list[*(const uint32_t *)right].before.start);
}

static void number_launches(struct lanes *lanes)
{
	index_list leads = {0};
	int64_t end = INT64_MIN;

	for (uint32_t lane = 1; lane < lanes->list.count; lane++)
		if (lanes->list.items[lane].launch)
			*vector_push(&leads) = lane;
	if (leads.count)
		qsort_r(leads.items, leads.count, sizeof(*leads.items), by_start,
			lanes->list.items);
	vector_for_each(index, &leads) {
		struct lane *lane = &lanes->list.items[*index];

		lane->launch = lanes->launch_count += lane->before.start >= end;
		end = most(end, lane->after.end);
	}
	free(leads.items);
}

void lanes_lead(struct lanes *lanes)
{
	const struct model *model = lanes->model;
	bool has_mpi = false;

	vector_for_each(thread, &model->threads)
		has_mpi |= thread->mpi_count > 0;
	for (uint32_t process = 1; has_mpi && process < model->processes.count; process++)
		if (model->threads.items[model->processes.items[process].main_thread].mpi_count)
			lead_process(lanes, process);
	for (uint32_t rank = 1; rank < model->ranks.count; rank++) {
		const struct thread *main_thread =
			&model->threads.items[model->ranks.items[rank].main_thread];

		if (!main_thread->mpi_count && !model->ranks.items[rank].only_starts_job)
			lead_process(lanes, main_process(model, rank));
	}
	number_launches(lanes);
	lanes->steps = spill_allocate(model->spill, model->event_count, sizeof(*lanes->steps));
}

static int by_event_start(const void *left, const void *right, void *state)
{
	const struct event *events = state;
	uint32_t one = *(const uint32_t *)left;
	uint32_t other = *(const uint32_t *)right;

	return order_of(events[one].start, events[other].start) ?: order_of(one, other);
}

/* Returns whether the thread launches GPU work. */
static bool gather_steps(const struct lanes *lanes, const struct thread *thread, index_list *steps)
{
	bool launches = false;

	for (size_t position = 0; position < thread->event_count; position++) {
		uint32_t event = thread_event(thread, position);

		launches |= lanes->steps[event] == STEP_LAUNCH;
		if (lanes->steps[event])
			*vector_push(steps) = event;
	}
	return launches;
}

static void join_threads(struct lanes *lanes, uint32_t lead)
{
	const struct model *model = lanes->model;
	struct lane *lane = &lanes->list.items[lead];
	index_list steps = {0};

	for (uint32_t other = model_process_of(model, lead)->first_thread;
	     model_same_process(model, lead, other); other++) {
		size_t count = steps.count;

		if (other == lead || model->threads.items[other].mpi_count)
			continue;
		if (gather_steps(lanes, &model->threads.items[other], &steps)) {
			lanes->of_thread[other] = lead;
			lanes->list.items[other].thread.event_count = 0;
		} else {
			steps.count = count;
		}
	}
	if (!steps.count) {
		free(steps.items);
		return;
	}
	gather_steps(lanes, &lane->thread, &steps);
	qsort_r(steps.items, steps.count, sizeof(*steps.items), by_event_start, model->events);
	lane->thread.order = steps.items;
	lane->thread.event_count = steps.count;
	lane->owns_order = true;
}

void lanes_join(struct lanes *lanes)
{
	for (uint32_t lane = 1; lane < lanes->model->threads.count; lane++)
		if (lanes->list.items[lane].launch)
			join_threads(lanes, lane);
}

void lanes_free(struct lanes *lanes)
{
	vector_for_each(lane, &lanes->list)
		if (lane->owns_order)
			free(lane->thread.order);
	if (lanes->steps)
		spill_free(lanes->model->spill, lanes->steps);
	free(lanes->list.items);
	free(lanes->of_thread);
}

void lanes_visit(const struct lanes *lanes, uint32_t lane, stretch_visitor *visit, void *state)
{
	const struct lane *own = &lanes->list.items[lane];

	visit(state, lane,
	      &(struct stretch){own->before, lanes_slot(lanes, lane, SLOT_BEFORE), 0,
				own->before.end});
	stretch_for_each(stretch, lanes, lane)
		visit(state, lane, stretch);
	visit(state, lane,
	      &(struct stretch){own->after, lanes_slot(lanes, lane, SLOT_AFTER), 0,
				own->after.end});
}
