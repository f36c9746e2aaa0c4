#include "model/model.h"

#include "model/spill.h"
#include "model/totals.h"

enum {
	MAX_ID = 1 << 28, /* of a process or thread */
	INITIAL_THREAD_WEIGHT = 8,
};

static void set_index(index_list *list, int64_t id, size_t index)
{
	if (id < 0 || id >= MAX_ID)
		return;
	list->count = (size_t)most(id + 1, (int64_t)list->count);
	vector_reserve(list, list->count);
	list->items[id] = (uint32_t)index;
}

static uint32_t add_to_rank(struct model *model, int64_t step, int64_t number, struct span life)
{
	struct rank *rank = &model->ranks.items[model->ranks.count - 1];

	if (rank->step != step || rank->number != number) {
		rank = vector_push(&model->ranks);
		*rank = (struct rank){.step = step, .number = number, .life = life};
	}
	rank->life =
		(struct span){least(rank->life.start, life.start), most(rank->life.end, life.end)};
	return (uint32_t)model->ranks.count - 1;
}

static int load_processes(struct model *model)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		model->db,
		"SELECT process_id, p.step, p.rank, l.start, l.end, pid, program, host, world_size, "
		"end_reason IN ('kill', 'cut-short'), end_reason = 'capture-stopped', clock, error_ns, "
		"w.time FROM _lives l CROSS JOIN processes p USING (process_id) "
		"LEFT JOIN (SELECT task_id, min(time) AS time FROM _window WHERE is_open "
		"GROUP BY task_id) w ON w.task_id = l.task_id "
		"LEFT JOIN _task_clocks c ON c.task_id = l.task_id ORDER BY 2, 3, 1");
	int result;

	while ((result = database_step(row)) > 0) {
		struct span life = {sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4)};

		set_index(&model->process_indexes, sqlite3_column_int64(row, 0),
			  model->processes.count);
		*vector_push(&model->processes) = (struct process){
			.id = sqlite3_column_int64(row, 0),
			.rank = add_to_rank(model, sqlite3_column_int64(row, 1),
					    sqlite3_column_int64(row, 2), life),
			.life = life,
			.pid = sqlite3_column_int64(row, 5),
			.program = copy_text(database_text(row, 6)),
			.host = copy_text(database_text(row, 7)),
			.has_world = sqlite3_column_int(row, 8),
			.ends_suddenly = sqlite3_column_int(row, 9),
			.was_stopped = sqlite3_column_int(row, 10),
			.clock_domain = sqlite3_column_int64(row, 11),
			.clock_error_ns = sqlite3_column_int64(row, 12),
			.delay_end = database_nullable(row, 13),
		};
	}
	return result;
}

static void load_thread(void *state, const int64_t *values)
{
	struct model *model = state;
	uint32_t index = model_process_index(model, values[1]);
	struct process *process = &model->processes.items[index];

	process->first_thread = process->first_thread ?: (uint32_t)model->threads.count;
	set_index(&model->thread_indexes, values[0], model->threads.count);
	*vector_push(&model->threads) =
		(struct thread){.id = values[0],
				.tid = values[2] == RECORD_NULL ? 0 : values[2],
				.process_id = values[1],
				.process = index,
				.rank = process->rank};
}

static void load_recorded(void *state, const int64_t *values)
{
	struct model *model = state;
	struct process *process = &model->processes.items[model_process_index(model, values[0])];
	struct span span = {values[1], values[2]};

	span_set_append(&process->recorded, span);
	span_set_append(&model->ranks.items[process->rank].recorded, span);
}

int model_load(struct model *model, sqlite3 *db)
{
	*model = (struct model){.db = db, .names = allocate(1, sizeof(*model->names))};
	*vector_push(&model->ranks) = (struct rank){.step = INT64_MIN, .program = ""};
	*vector_push(&model->processes) = (struct process){0};
	*vector_push(&model->threads) = (struct thread){0};
	model->later_events = database_prepare(
		db, "SELECT thread_id, name_id, start FROM _events WHERE event_id > ?");
	if (!model->later_events || names_load(model->names, db) < 0 || load_processes(model) < 0)
		return -1;
	return scan_rows(db, "thread_id, process_id, tid",
			 "(SELECT * FROM _threads JOIN _processes USING (process_id) "
			 "ORDER BY step, rank, process_id, tid IS NOT pid, thread_id LIMIT -1)",
			 load_thread, model)
		       ?: scan_rows(db, "process_id, start, end",
				    "(SELECT * FROM recorded_events ORDER BY start LIMIT -1)",
				    load_recorded, model) ?: model_load_totals(model);
}

void model_free(struct model *model)
{
	vector_for_each(rank, &model->ranks) {
		free(rank->recorded.items);
		free(rank->summed.items);
	}
	vector_for_each(process, &model->processes) {
		free(process->program);
		free(process->host);
		free(process->recorded.items);
		free(process->summed.items);
	}
	vector_for_each(thread, &model->threads)
		free(thread->stalls.items);
	if (model->names)
		names_free(model->names);
	free(model->names);
	free(model->ranks.items);
	free(model->processes.items);
	free(model->threads.items);
	free(model->process_indexes.items);
	free(model->thread_indexes.items);
	sqlite3_finalize(model->later_events);
	free(model->gpu_work.items);
	free(model->id_runs.items);
	spill_free(model->spill, model->events);
	spill_free(model->spill, model->thread_order);
	spill_end(model->spill);
}

int64_t model_event_end(const struct model *model, int64_t event_id, uint32_t thread, uint32_t name,
			int64_t start)
{
	const struct names *names = model->names;
	enum role_family family = role_family(names->roles[name]);
	int64_t end = most(start, model_process_of(model, thread)->life.end);
	sqlite3_stmt *later = model->later_events;

	/* MPI_Finalize runs callbacks, which may make calls. */
	if ((family != FAMILY_COMMUNICATION && family != FAMILY_DEVICE_CALL) ||
	    names->roles[name] == ROLE_FINALIZE)
		return end;
	for (int found = database_look_up(later, event_id);
	     found > 0 && sqlite3_column_int64(later, 0) == model->threads.items[thread].id;
	     found = database_step(later)) {
		enum role role = names->roles[names_index(names, sqlite3_column_int64(later, 1))];

		if (role_family(role) == family && sqlite3_column_int64(later, 2) >= start) {
			end = sqlite3_column_int64(later, 2);
			break;
		}
	}
	sqlite3_reset(later);
	return end;
}

int64_t model_launch_start(sqlite3_stmt **kept, sqlite3 *db, int64_t event_id)
{
	*kept = *kept
			?: database_prepare(db,
					    "SELECT l.start FROM _gpu_work w CROSS JOIN _events l "
					    "ON l.event_id = w.launch WHERE w.event_id = ?");
	return *kept && database_look_up(*kept, event_id) > 0 ? database_nullable(*kept, 0)
							      : RECORD_NULL;
}

struct scanning {
	const struct model *model;
	struct thread *counted; /* the model's threads, or NULL */
	event_visitor *visit;
	void *state;
};

bool model_event_of_row(const struct model *model, const int64_t *values,
			struct scanned_event *event)
{
	*event = (struct scanned_event){.id = values[0],
					.thread = model_thread_index(model, values[1]),
					.name = names_index(model->names, values[2]),
					.is_open = values[4] == RECORD_NULL,
					.calls = values[5],
					.span = {values[3], values[3] + most(0, values[4])}};
	if (!event->thread || values[3] == RECORD_NULL)
		return false;
	event->role = model->names->roles[event->name];
	if (event->is_open)
		event->span.end =
			model_event_end(model, event->id, event->thread, event->name, values[3]);
	return true;
}

static void scan_event(void *state, const int64_t *values)
{
	const struct scanning *scanning = state;
	struct scanned_event event;

	if (!model_event_of_row(scanning->model, values, &event))
		return;
	if (scanning->counted) {
		struct thread *thread = &scanning->counted[event.thread];
		enum role_family family = role_family(event.role);

		if (family != FAMILY_SYSTEM &&
		    (!thread->own_count || event.span.start < thread->first_own_start))
			thread->first_own_start = event.span.start;
		thread->event_count += family != FAMILY_DEVICE_WORK;
		thread->mpi_count += family == FAMILY_COMMUNICATION;
		thread->own_count += family != FAMILY_SYSTEM;
	}
	if (scanning->visit)
		scanning->visit(scanning->state, &event);
}

/* A helper may make more calls than the thread that runs the loop, as PyTorch's autograd does. */
static int64_t weighted_count(const struct model *model, uint32_t index)
{
	const struct thread *thread = &model->threads.items[index];
	bool is_initial = thread->tid == model_process_of(model, index)->pid;

	return (int64_t)(thread->summed_own_count ?: thread->own_count) *
	       (is_initial ? INITIAL_THREAD_WEIGHT : 1);
}

/* Whether a thread has a better claim to stand for its process or rank than an earlier one. */
static bool outranks(const struct model *model, uint32_t index, uint32_t earlier)
{
	const struct thread *one = &model->threads.items[index];
	const struct thread *other = &model->threads.items[earlier];
	const struct process *process = model_process_of(model, index);
	const struct process *rival = model_process_of(model, earlier);

	return (order_of(process->has_world, rival->has_world)
			?: order_of((int64_t)(one->summed_mpi_count ?: one->mpi_count), (int64_t)(other->summed_mpi_count ?: other->mpi_count))
			?: order_of(weighted_count(model, index), weighted_count(model, earlier))
			?: order_of(process->first_thread == index, rival->first_thread == earlier)
			?: order_of((int64_t)one->event_count, (int64_t)other->event_count)) > 0;
}

static void choose_mains(struct model *model)
{
	for (uint32_t index = 1; index < model->threads.count; index++) {
		struct rank *rank = &model->ranks.items[model->threads.items[index].rank];
		struct process *process =
			&model->processes.items[model->threads.items[index].process];

		if (!process->main_thread || outranks(model, index, process->main_thread))
			process->main_thread = index;
		if (!rank->main_thread || outranks(model, index, rank->main_thread))
			rank->main_thread = index;
	}
	/* Without threads the last one counts, since wrappers come before the program. */
	for (uint32_t index = 1; index < model->processes.count; index++) {
		const struct process *process = &model->processes.items[index];
		struct rank *rank = &model->ranks.items[process->rank];

		if (rank->main_thread
			    ? model->threads.items[rank->main_thread].process == index
			    : process->has_world >=
				      model->processes.items[rank->main_process].has_world) {
			rank->main_process = index;
			rank->program = process->program;
		}
	}
}

int model_scan(struct model *model, const struct reading *reading, event_visitor *visit,
	       void *state)
{
	struct scanning scanning = {model, model->threads.items, visit, state};

	vector_for_each(thread, &model->threads)
		thread->event_count = thread->mpi_count = thread->own_count = 0;

	int result = reading_scan(reading ?: &(struct reading){.db = model->db}, LARGE_EVENTS,
				  scan_event, &scanning);

	choose_mains(model);
	return result;
}

int model_rescan(const struct model *model, int64_t first, int64_t last, bool by_start,
		 event_visitor *visit, void *state)
{
	AUTO_FREE char *source = format_text(
		"(SELECT " EVENT_COLUMNS " FROM _events WHERE event_id BETWEEN %lld AND %lld%s)",
		(long long)first, (long long)last, by_start ? " ORDER BY start LIMIT -1" : "");

	return scan_rows(model->db, EVENT_COLUMNS, source, scan_event,
			 &(struct scanning){model, NULL, visit, state});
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
