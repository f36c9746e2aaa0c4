#include "model/model.h"

#include <fnmatch.h>
#include <string.h>

#include "base/failure.h"
#include "base/map.h"
#include "model/scan.h"

enum {
	/* Polls that come further apart have work between them. views.sql has this too. */
	SPIN_PERIOD_NS = 20 * 1000,
	MAX_EVENTS = (1 << 30) - 1,
	MAX_ID = 1 << 28, /* of a name or thread */

	BYTES_AN_EVENT = 48, /* with its part of the other arrays */
	DEFAULT_MEMORY_BYTES = 768 << 20,
	/* A walk through time is at one place in three arrays for each thread, and the kernel maps
	 * 64 KiB at each fault. With less room it would do nothing but fault. */
	RESIDENT_BYTES = 64 << 20,
	RESIDENT_BYTES_A_THREAD = 176 << 10,
};

typedef VECTOR(uint32_t) index_list;

struct loading {
	struct model *model;
	index_list names;   /* by name_id */
	index_list threads; /* by thread_id */
	size_t capacity;
	int64_t last_id;
	bool last_was_spin;
};

static enum name_class class_of(const char *source, const char *kind, const char *name)
{
	static const struct {
		const char *source;
		const char *kind;
		const char *name;
		enum name_class class;
	} rules[] = {
		{"nvtx", "@(push-pop|start-end)", "*", NAME_RANGE},
		{"gpu", "*", "*", NAME_GPU},
		{"cuda", "sync", "*", NAME_CUDA_WAIT},
		{"cuda", "*", "cu?(da)@(Memcpy|MemFree|Free)*", NAME_CUDA_WAIT},
		{"cuda", "*", "*", NAME_CUDA},
		{"osrt", "*", "@(pthread_@(join|cond|barrier)|sem_)*", NAME_THREAD_WAIT},
		{"openmp", "wait", "*", NAME_THREAD_WAIT},
		{"mpi", "*", "MPI_Init?(_thread)", NAME_MPI_INIT},
		{"mpi", "*", "MPI_Finalize", NAME_MPI_FINALIZE},
		{"mpi", "*", "MPI_@([BI]?(b)cast|?(I)[Ss]catter?(v))?(_c)", NAME_MPI_FROM_ROOT},
		{"mpi", "*", "*", NAME_MPI},
	};

	for (size_t index = 0; index < COUNT_OF(rules); index++)
		if (strcmp(rules[index].source, source) == 0 &&
		    fnmatch(rules[index].kind, kind, FNM_EXTMATCH) == 0 &&
		    (rules[index].class == NAME_RANGE ||
		     fnmatch(rules[index].name, name, FNM_EXTMATCH) == 0))
			return rules[index].class;
	return NAME_OTHER;
}

static bool awaits_input(const char *source, const char *name)
{
	return strcmp(source, "osrt") == 0 && fnmatch("*@(poll|select)*", name, FNM_EXTMATCH) == 0;
}

static void set_index(index_list *list, int64_t id, size_t index)
{
	if (id < 0 || id >= MAX_ID)
		return;
	list->count = (size_t)most(id + 1, (int64_t)list->count);
	vector_reserve(list, list->count);
	list->items[id] = (uint32_t)index;
}

static uint32_t index_at(const index_list *list, int64_t id)
{
	return (uint64_t)id < list->count ? list->items[id] : 0;
}

/* Names that differ only in colour, category or the like become one. */
static int load_names(struct loading *loading)
{
	struct model *model = loading->model;
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		model->db, "SELECT name_id, source, kind, name FROM _names ORDER BY 2, 4, 3");
	int result;

	*vector_push(&model->names) = (struct name){0};
	while ((result = database_step(row)) > 0) {
		const struct name *last = &model->names.items[model->names.count - 1];
		const char *source = database_text(row, 1);
		const char *text = database_text(row, 3);
		enum name_class class = class_of(source, database_text(row, 2), text);

		if (!last->text || last->class != class || strcmp(last->text, text) != 0 ||
		    strcmp(last->source, source) != 0)
			*vector_push(&model->names) =
				(struct name){copy_text(source), copy_text(text), class,
					      awaits_input(source, text)};
		set_index(&loading->names, sqlite3_column_int64(row, 0), model->names.count - 1);
	}
	return result;
}

static int load_threads(struct loading *loading)
{
	struct model *model = loading->model;
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		model->db,
		"SELECT t.thread_id, p.process_id, t.tid, p.step, p.rank, p.start, "
		"coalesce(s.start, p.end, k.end), c.clock, c.error_ns, "
		"p.end_reason IN ('kill', 'cut-short'), p.end_reason = 'capture-stopped' "
		"FROM _threads t JOIN _processes p USING (process_id) JOIN _tasks k USING (task_id) "
		"JOIN _thread_clocks c USING (thread_id) LEFT JOIN (SELECT step, rank, min(start) AS "
		"start FROM _diagnostics WHERE code IN ('max-size', 'disk-full', 'recorder-died') "
		"GROUP BY 1, 2) s ON s.step = p.step AND s.rank = p.rank AND s.start > p.start AND "
		"s.start < ifnull(p.end, 9e18) ORDER BY p.step, p.rank, 2, t.tid != p.pid");
	int result;

	*vector_push(&model->threads) = (struct thread){0};
	*vector_push(&model->ranks) = (struct rank){.step = INT64_MIN};
	while ((result = database_step(row)) > 0) {
		struct rank rank = {sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4),
				    NULL, 0};
		const struct rank *last = &model->ranks.items[model->ranks.count - 1];
		struct span life = {sqlite3_column_int64(row, 5), sqlite3_column_int64(row, 6)};

		if (last->step != rank.step || last->number != rank.number)
			*vector_push(&model->ranks) = rank;
		set_index(&loading->threads, sqlite3_column_int64(row, 0), model->threads.count);
		*vector_push(&model->threads) = (struct thread){
			.process_id = sqlite3_column_int64(row, 1),
			.tid = sqlite3_column_int64(row, 2),
			.rank = (uint32_t)model->ranks.count - 1,
			.life = life,
			.clock_domain = sqlite3_column_int64(row, 7),
			.clock_error_ns = sqlite3_column_int64(row, 8),
			.ends_suddenly = sqlite3_column_int(row, 9),
			.was_stopped = sqlite3_column_int(row, 10),
		};
	}
	return result;
}

/* A loop of polls in vain is one event. If they came close together, the call that ends the loop
 * takes over its time; if not, that time was mostly the program's own. */
static void unfold_polls(struct loading *loading, struct event *event, int64_t calls, bool follows)
{
	struct event *last = event - 1;

	if (loading->last_was_spin && follows && last->thread == event->thread &&
	    last->name == event->name) {
		event->start = last->start;
		last->end = last->start;
	}
	loading->last_was_spin = calls > 1 && (event->end - event->start) / calls <= SPIN_PERIOD_NS;
	if (calls > 1 && !loading->last_was_spin)
		event->end = event->start;
}

static void load_event(void *state, const int64_t *values)
{
	struct loading *loading = state;
	struct model *model = loading->model;
	uint32_t index = (uint32_t)model->event_count;
	uint32_t thread_index = index_at(&loading->threads, values[1]);
	struct thread *thread = &model->threads.items[thread_index];
	bool follows = index > 1 && values[0] == loading->last_id + 1;
	bool is_open = values[4] == RECORD_NULL;

	if (index == loading->capacity || !thread_index || values[3] == RECORD_NULL)
		return;
	if (!follows)
		*vector_push(&model->id_runs) = (struct id_run){values[0], index};
	loading->last_id = values[0];
	model->events[model->event_count++] = (struct event){
		.start = values[3],
		.end = most(values[3], is_open ? thread->life.end : values[3] + values[4]),
		.thread = thread_index,
		.name = index_at(&loading->names, values[2]),
		.is_open = is_open,
	};
	unfold_polls(loading, &model->events[index], model_is_mpi(model, index) ? values[5] : 1,
		     follows);
	if (model_name(model, index)->class == NAME_GPU)
		return;
	if (!thread->event_count)
		thread->first_event = index;
	else if (index != thread->first_event + thread->event_count ||
		 model->events[index].start < model->events[index - 1].start)
		thread->needs_order = true;
	thread->event_count++;
	thread->mpi_count += model_is_mpi(model, index);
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
	if ((uint64_t)count * BYTES_AN_EVENT > (reading->memory_bytes ?: DEFAULT_MEMORY_BYTES))
		model->spill = spill_begin(RESIDENT_BYTES +
					   RESIDENT_BYTES_A_THREAD * model->threads.count);
	model->events = spill_allocate(model->spill, loading->capacity, sizeof(*model->events));
	model->event_count = 1;
	return reading_scan(reading, LARGE_EVENTS, load_event, loading);
}

static int by_start(const void *left, const void *right, void *state)
{
	const struct event *events = state;
	uint32_t one = *(const uint32_t *)left;
	uint32_t other = *(const uint32_t *)right;

	return order_of(events[one].start, events[other].start)	 ?:
	       order_of(events[other].end, events[one].end) ?: order_of(one, other);
}

/* Returns the MPI call that the thread never left, or NULL. One that others follow has only lost
 * its end, except that MPI_Finalize runs callbacks. */
static const struct event *close_calls(struct model *model, const struct thread *thread)
{
	struct event *open = NULL;

	for (size_t position = 0; position < thread->event_count; position++) {
		struct event *event = &model->events[thread_event(thread, position)];

		if (!model_is_mpi(model, thread_event(thread, position)))
			continue;
		if (open && model->names.items[open->name].class != NAME_MPI_FINALIZE)
			open->end = event->start;
		open = event->is_open ? event : NULL;
	}
	return open;
}

static void find_spans(struct model *model, struct thread *thread)
{
	const struct event *endless = close_calls(model, thread);
	struct span seen = {INT64_MAX, INT64_MIN};
	const struct event *init = NULL;
	int64_t standby_ns = 0;

	for (size_t position = 0; position < thread->event_count; position++) {
		const struct event *event = &model->events[thread_event(thread, position)];
		enum name_class class = model->names.items[event->name].class;

		seen = (struct span){least(seen.start, event->start), most(seen.end, event->end)};
		if (model->names.items[event->name].awaits_input)
			standby_ns += event->end - event->start;
		init = class == NAME_MPI_INIT ? event : init;
		if (class == NAME_MPI_FINALIZE)
			thread->finalize = thread_event(thread, position);
	}
	if (!thread->event_count)
		seen = thread->life;
	thread->is_standing_by = !thread->mpi_count && 2 * standby_ns > seen.end - seen.start;
	/* Without MPI_Init, recording began late. */
	thread->life.start =
		thread->mpi_count && !init ? seen.start : least(thread->life.start, seen.start);
	thread->life.end = thread->was_stopped ? seen.end : most(thread->life.end, seen.end);
	thread->work_end = endless ? endless->start : thread->life.end;
	thread->active.start = init ? init->end : seen.start;
	thread->active.end = endless || thread->ends_suddenly ? thread->work_end : seen.end;
	if (thread->finalize)
		thread->active.end = model->events[thread->finalize].start;
	thread->active.end = most(thread->active.start, thread->active.end);
}

static void finish_thread(struct model *model, struct thread *thread)
{
	if (thread->order)
		qsort_r(thread->order, thread->event_count, sizeof(uint32_t), by_start,
			model->events);
	find_spans(model, thread);

	struct rank *rank = &model->ranks.items[thread->rank];
	const struct thread *rival = &model->threads.items[rank->main_thread];

	if (!rank->main_thread || (order_of((int64_t)thread->mpi_count, (int64_t)rival->mpi_count)
					   ?: thread->event_count > rival->event_count) > 0)
		rank->main_thread = (uint32_t)(thread - model->threads.items);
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

		if (thread->order && model_name(model, event)->class != NAME_GPU)
			thread->order[thread->event_count++] = event;
	}
	for (size_t thread = 1; thread < model->threads.count; thread++)
		finish_thread(model, &model->threads.items[thread]);
}

static int load_programs(struct model *model)
{
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(model->db, "SELECT program FROM _processes WHERE process_id = ?");

	if (!row)
		return -1;
	vector_for_each(rank, &model->ranks) {
		sqlite3_bind_int64(row, 1, model->threads.items[rank->main_thread].process_id);
		if (database_step(row) < 0)
			return -1;
		rank->program = copy_text(database_text(row, 0));
		sqlite3_reset(row);
	}
	return 0;
}

static void load_stall(void *state, const int64_t *values)
{
	struct loading *loading = state;
	struct thread *thread =
		&loading->model->threads.items[index_at(&loading->threads, values[0])];

	*vector_push(&thread->stalls) = (struct span){values[1], values[2]};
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

	if (event && !model->events[event].is_open)
		*vector_push(&model->gpu_work) = (struct gpu_work){
			.event = event,
			.launch = model_event(model, values[1]),
			.range = model_event(model, values[2]),
			.gpu = (uint32_t)*map_at(&loading->gpus, device, sizeof(device)),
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

int model_load(struct model *model, const struct reading *reading)
{
	sqlite3 *db = reading->db;
	struct loading loading = {.model = model};

	*model = (struct model){.db = db};

	int result = load_names(&loading) ?: load_threads(&loading) ?: load_events(&loading, reading);

	if (result == 0) {
		order_threads(model);
		result = scan_rows(db, "thread_id, start, time",
				   "(SELECT thread_id, start, time FROM _stall JOIN _threads "
				   "USING (process_id, tid) ORDER BY start LIMIT -1)",
				   load_stall, &loading);
	}
	free(loading.names.items);
	free(loading.threads.items);
	return result ?: load_programs(model) ?: load_gpus(model);
}

void model_free(struct model *model)
{
	vector_for_each(name, &model->names) {
		free(name->source);
		free(name->text);
	}
	vector_for_each(thread, &model->threads)
		free(thread->stalls.items);
	vector_for_each(rank, &model->ranks)
		free(rank->program);
	spill_free(model->spill, model->events);
	free(model->names.items);
	free(model->threads.items);
	free(model->ranks.items);
	free(model->gpu_work.items);
	free(model->id_runs.items);
	spill_free(model->spill, model->thread_order);
	spill_end(model->spill);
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

uint32_t model_rank(const struct model *model, int64_t step, int64_t number)
{
	const struct rank *ranks = model->ranks.items;
	size_t found = COUNT_LEADING(
		rank, model->ranks.count,
		(order_of(ranks[rank].step, step) ?: order_of(ranks[rank].number, number)) < 0);

	if (found == model->ranks.count || ranks[found].step != step ||
	    ranks[found].number != number)
		return 0;
	return (uint32_t)found;
}

size_t model_events_before(const struct model *model, uint32_t thread, int64_t time)
{
	const struct thread *own = &model->threads.items[thread];

	return COUNT_LEADING(position, own->event_count,
			     model->events[thread_event(own, position)].start < time);
}

int64_t model_clock_error_ns(const struct model *model, uint32_t one, uint32_t other)
{
	const struct thread *first = model_thread(model, one);
	const struct thread *second = model_thread(model, other);

	if (first->clock_domain == second->clock_domain)
		return 0;
	return first->clock_error_ns + second->clock_error_ns;
}
