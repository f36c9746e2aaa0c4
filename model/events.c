#include "model/events.h"

#include "base/failure.h"
#include "base/map.h"

enum {
	MAX_EVENTS = (1 << 30) - 1,

	/* The logs of a job that is killed end at most so far apart. */
	MAX_LOG_LAG_NS = 1000 * 1000 * 1000,

	BYTES_AN_EVENT = 48, /* with its part of the other arrays */
	BYTES_A_NAME = 24,   /* the same */
	DEFAULT_MEMORY_BYTES = 768 << 20,
	/* A walk through time is at one place in three arrays for each thread, and the kernel maps
	 * 64 KiB at each fault. With less room it would do nothing but fault. */
	RESIDENT_BYTES = 64 << 20,
	RESIDENT_BYTES_A_THREAD = 176 << 10,
};

struct loading {
	struct model *model;
	size_t capacity;
	int64_t last_id;
	int64_t last_calls;
};

/* A call ends a loop of polls if that still counts as one of close polls with it. */
static void take_over_polls(struct event *event, struct event *loop, int64_t calls)
{
	if (calls > 1 && loop->thread == event->thread && loop->name == event->name &&
	    !polls_are_sparse(event->start - loop->start, calls)) {
		event->start = loop->start;
		loop->end = loop->start;
	}
}

static void load_event(void *state, const struct scanned_event *scanned)
{
	struct loading *loading = state;
	struct model *model = loading->model;
	uint32_t index = (uint32_t)model->event_count;
	struct thread *thread = &model->threads.items[scanned->thread];
	bool is_on_host = role_family(scanned->role) != FAMILY_DEVICE_WORK;

	if (index == loading->capacity) {
		thread->event_count -= is_on_host;
		return;
	}

	struct event *event = &model->events[model->event_count++];

	*event = (struct event){.start = scanned->span.start,
				.end = scanned_own_span(scanned).end,
				.thread = scanned->thread,
				.name = model->names->shown[scanned->name],
				.is_open = scanned->is_open};
	if (index > 1 && scanned->id == loading->last_id + 1)
		take_over_polls(event, event - 1, loading->last_calls);
	else
		*vector_push(&model->id_runs) = (struct id_run){scanned->id, index};
	loading->last_id = scanned->id;
	loading->last_calls = scanned->calls;
	if (!is_on_host)
		return;
	if (role_is_poll(scanned->role))
		thread->sparse_polls_ns += scanned->span.end - event->end;
	if (thread->event_count == 1)
		thread->first_event = index;
	else if (index != thread->first_event + thread->event_count - 1 ||
		 event->start < event[-1].start)
		thread->needs_order = true;
}

static int load_events(struct loading *loading, const struct reading *reading)
{
	struct model *model = loading->model;
	int64_t count;

	if (reading_count(reading, LARGE_EVENTS, &count) < 0)
		return -1;
	if (count > MAX_EVENTS)
		return fail("the report has more than %d events; merge fewer ranks", MAX_EVENTS);
	loading->capacity = (size_t)count + 1;
	if ((uint64_t)count * BYTES_AN_EVENT + model->names->count * BYTES_A_NAME >
	    (reading->memory_bytes ?: DEFAULT_MEMORY_BYTES))
		model->spill = spill_begin(RESIDENT_BYTES +
					   RESIDENT_BYTES_A_THREAD * model->threads.count);
	model->events = spill_allocate(model->spill, loading->capacity, sizeof(*model->events));
	model->event_count = 1;
	return model_scan(model, reading, load_event, loading);
}

static int by_start(const void *left, const void *right, void *state)
{
	const struct event *events = state;
	uint32_t one = *(const uint32_t *)left;
	uint32_t other = *(const uint32_t *)right;

	return order_of(events[one].start, events[other].start)	 ?:
	       order_of(events[other].end, events[one].end) ?: order_of(one, other);
}

/* From the start of the process's first recorded time to the end of its last. */
static struct span recorded_extent(const struct process *process, struct span fallback)
{
	const span_set *recorded = &process->recorded;

	return recorded->count ? (struct span){recorded->items->start,
					       recorded->items[recorded->count - 1].end}
			       : fallback;
}

static void find_spans(const struct model *model, struct thread *thread)
{
	const struct process *process = &model->processes.items[thread->process];
	struct span seen = {INT64_MAX, INT64_MIN};
	const struct event *endless = NULL;
	const struct event *init = NULL;
	int64_t input_ns = 0;

	for (size_t position = 0; position < thread->event_count; position++) {
		uint32_t index = thread_event(thread, position);
		const struct event *event = &model->events[index];
		enum role role = model_role(model, index);

		seen = (struct span){least(seen.start, event->start), most(seen.end, event->end)};
		if (role_family(role) == FAMILY_COMMUNICATION)
			endless = event->is_open ? event : NULL;
		if (role == ROLE_INPUT_WAIT)
			input_ns += event->end - event->start;
		else if (role == ROLE_INIT)
			init = event;
		else if (role == ROLE_FINALIZE)
			thread->finalize = index;
	}
	thread->seen = seen = thread->event_count ? seen : process->life;
	thread->mostly_awaits_input = !thread->mpi_count && 2 * input_ns > span_ns(seen);
	thread->active = recorded_extent(process, seen);
	thread->life.start = least(thread->active.start, seen.start);
	thread->life.end = process->was_stopped ? seen.end : most(process->life.end, seen.end);
	thread->work_end = endless ? endless->start : thread->life.end;
	if (init)
		thread->active.start = init->end;
	if (thread->finalize)
		thread->active.end = model->events[thread->finalize].start;
	thread->active.end = most(thread->active.start, thread->active.end);
}

static void order_threads(struct model *model)
{
	size_t count = 0;

	vector_for_each(thread, &model->threads)
		count += thread->needs_order ? thread->event_count : 0;

	uint32_t *next = model->thread_order = spill_allocate(model->spill, count, sizeof(*next));

	vector_for_each(thread, &model->threads) {
		if (!thread->needs_order)
			continue;
		thread->order = next;
		next += thread->event_count;
		thread->event_count = 0;
	}
	for (uint32_t event = 1; count && event < model->event_count; event++) {
		struct thread *thread = &model->threads.items[model->events[event].thread];

		if (thread->order && model_family(model, event) != FAMILY_DEVICE_WORK)
			thread->order[thread->event_count++] = event;
	}
	vector_for_each(thread, &model->threads) {
		if (thread->order)
			qsort_r(thread->order, thread->event_count, sizeof(uint32_t), by_start,
				model->events);
		find_spans(model, thread);
	}
}

static void load_stall(void *state, const int64_t *values)
{
	struct model *model = state;

	span_set_append(&model->threads.items[model_thread_index(model, values[0])].stalls,
			(struct span){values[1], values[2]});
}

struct gpu_loading {
	struct model *model;
	struct map gpus; /* by process_id and device */
};

static void load_gpu(void *state, const int64_t *values)
{
	*map_at(&((struct gpu_loading *)state)->gpus, values, 2 * sizeof(*values)) = values[2];
}

static void load_gpu_work(void *state, const int64_t *values)
{
	struct gpu_loading *loading = state;
	struct model *model = loading->model;
	uint32_t event = model_event(model, values[0]);
	int64_t device[] = {model_thread(model, event)->process_id, values[3]};
	int64_t *gpu = map_at(&loading->gpus, device, sizeof(device));

	/* A device that was not described is taken for the process's own. */
	*gpu = *gpu ?: -(int64_t)loading->gpus.count;
	if (event && !model->events[event].is_open)
		*vector_push(&model->gpu_work) = (struct gpu_work){
			.event = event,
			.launch = model_event(model, values[1]),
			.range = model_event(model, values[2]),
			.gpu = (uint32_t)*gpu,
			.device = (int32_t)values[3],
			.stream = (int32_t)values[4],
		};
}

static int by_process_and_end(const void *left, const void *right, void *state)
{
	const struct model *model = state;
	uint32_t one = ((const struct gpu_work *)left)->event;
	uint32_t other = ((const struct gpu_work *)right)->event;

	return order_of(model_thread(model, one)->process_id,
			model_thread(model, other)->process_id)
		       ?: order_of(model->events[one].end, model->events[other].end);
}

static int load_gpus(struct model *model)
{
	struct gpu_loading loading = {.model = model};
	int result = scan_rows(model->db, "process_id, device, gpu", "_gpus", load_gpu, &loading)
			     ?: scan_rows(model->db, "event_id, launch, range, device, stream",
					  "_gpu_work", load_gpu_work, &loading);

	map_clear(&loading.gpus);
	if (model->gpu_work.count)
		qsort_r(model->gpu_work.items, model->gpu_work.count, sizeof(struct gpu_work),
			by_process_and_end, model);
	return result;
}

static int by_span_start(const void *left, const void *right)
{
	return order_of(((const struct span *)left)->start, ((const struct span *)right)->start);
}

static bool is_in_job(const struct model *model, const struct rank *rank)
{
	const struct thread *thread = &model->threads.items[rank->main_thread];

	return thread->mpi_count || model_latest_work(model, thread->process_id, INT64_MAX);
}

/* Such a rank has no events of its own while others have; or it uses neither MPI nor a GPU, and a
 * whole step that does begins and ends within its life. */
static void find_job_starters(struct model *model)
{
	VECTOR(struct span) jobs = {0};
	AUTO_FREE bool *is_job = allocate(model->ranks.count, sizeof(*is_job));
	struct rank *ranks = model->ranks.items;
	bool has_events = false;

	for (uint32_t first = 1, end; first < model->ranks.count; first = end) {
		struct span life = ranks[first].life;
		bool has_work = false;

		end = model_step_end(model, first);
		for (const struct rank *rank = ranks + first; rank < ranks + end; rank++) {
			life = (struct span){least(life.start, rank->life.start),
					     most(life.end, rank->life.end)};
			has_work |= is_in_job(model, rank);
			has_events |= model->threads.items[rank->main_thread].own_count > 0;
		}
		memset(is_job + first, has_work, end - first);
		if (has_work)
			*vector_push(&jobs) = life;
	}
	if (jobs.count)
		qsort(jobs.items, jobs.count, sizeof(*jobs.items), by_span_start);
	for (struct rank *rank = ranks + 1; rank < ranks + model->ranks.count; rank++) {
		size_t next =
			COUNT_LEADING(job, jobs.count, jobs.items[job].start < rank->life.start);

		rank->only_starts_job =
			(has_events && !model->threads.items[rank->main_thread].own_count) ||
			(!is_job[rank - ranks] && next < jobs.count &&
			 jobs.items[next].start < rank->life.end &&
			 jobs.items[next].end <= rank->life.end + MAX_LOG_LAG_NS);
	}
	free(jobs.items);
}

int model_load_with_events(struct model *model, const struct reading *reading)
{
	if (model_load(model, reading->db) < 0 ||
	    load_events(&(struct loading){.model = model}, reading) < 0)
		return -1;
	order_threads(model);

	int result = scan_rows(model->db, "thread_id, start, time",
			       "(SELECT thread_id, start, time FROM _stall JOIN _threads "
			       "USING (process_id, tid) ORDER BY start LIMIT -1)",
			       load_stall, model)
			     ?: load_gpus(model);

	find_job_starters(model);
	return result;
}

void model_visit_events(const struct model *model, event_visitor *visit, void *state)
{
	const struct id_run *run = model->id_runs.items;
	const struct id_run *end = run + model->id_runs.count;

	for (uint32_t index = 1; index < model->event_count; index++) {
		const struct event *event = &model->events[index];

		run += run + 1 < end && run[1].first_event == index;
		visit(state,
		      &(struct scanned_event){.id = run->first_id + (index - run->first_event),
					      .thread = event->thread,
					      .name = event->name,
					      .role = model_role(model, index),
					      .is_open = event->is_open,
					      .calls = 1,
					      .span = {event->start, event->end}});
	}
}

uint32_t model_event(const struct model *model, int64_t event_id)
{
	const struct id_run *runs = model->id_runs.items;
	size_t next = COUNT_LEADING(run, model->id_runs.count, runs[run].first_id <= event_id);

	if (!next)
		return 0;

	uint64_t event =
		(uint64_t)(event_id - runs[next - 1].first_id) + runs[next - 1].first_event;
	size_t limit = next < model->id_runs.count ? runs[next].first_event : model->event_count;

	return event < limit ? (uint32_t)event : 0;
}

int64_t model_event_id(const struct model *model, uint32_t event)
{
	const struct id_run *runs = model->id_runs.items;
	size_t next = COUNT_LEADING(run, model->id_runs.count, runs[run].first_event <= event);

	return next ? runs[next - 1].first_id + (event - runs[next - 1].first_event) : RECORD_NULL;
}

size_t model_events_before(const struct model *model, uint32_t thread, int64_t time)
{
	const struct thread *own = &model->threads.items[thread];

	return COUNT_LEADING(position, own->event_count,
			     model->events[thread_event(own, position)].start < time);
}

size_t model_latest_work(const struct model *model, int64_t process_id, int64_t time)
{
	const struct gpu_work *all = model->gpu_work.items;
	size_t count = COUNT_LEADING(
		work, model->gpu_work.count,
		(order_of(model_thread(model, all[work].event)->process_id, process_id)
			 ?: order_of(model->events[all[work].event].end, time)) <= 0);

	return count && model_thread(model, all[count - 1].event)->process_id == process_id ? count
											    : 0;
}

size_t model_work_of(const struct model *model, uint32_t event)
{
	size_t work = model_latest_work(model, model_thread(model, event)->process_id,
					model->events[event].end);

	while (work && model->gpu_work.items[work - 1].event != event)
		work--;
	return work;
}

int64_t model_thread_clock_error_ns(const struct model *model, uint32_t one, uint32_t other)
{
	const struct process *first = model_process_of(model, one);
	const struct process *second = model_process_of(model, other);

	if (first->clock_domain == second->clock_domain)
		return 0;
	return first->clock_error_ns + second->clock_error_ns;
}

int64_t model_clock_error_ns(const struct model *model, uint32_t one, uint32_t other)
{
	return model_thread_clock_error_ns(model, model->events[one].thread,
					   model->events[other].thread);
}
