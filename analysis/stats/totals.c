#include "analysis/stats/totals.h"

#include <string.h>

#include "base/failure.h"
#include "model/busy.h"
#include "model/connection.h"
#include "model/late_start.h"

/* In the order of totals.sql. */
enum {
	NAME_TOTALS,
	RANK_TOTALS,
	PROGRAM_TOTALS,
};

extern const struct sql_module stats_totals[];

/* The events of one name that came in a row from one thread, as a thread's events do. */
struct cell {
	uint32_t thread;
	uint32_t earlier; /* the name's cell before this one */
	int64_t calls;
	int64_t unfinished;
	int64_t total_ns;
	int64_t min_ns;
	int64_t max_ns;
};

/* What a busy group has besides. */
struct group {
	uint32_t process; /* its first */
	int64_t events;
	int64_t kernel_ns;
	int64_t edges_ns;
	int64_t summed_ns[BUSY_KINDS + 1];
};

struct totals {
	struct selection *selection;
	VECTOR(struct cell) cells; /* 0 is none */
	uint32_t *latest_cells;	   /* by name */
	struct busy busy;
	VECTOR(struct group) groups;
};

static void form_groups(struct totals *totals, bool by_program)
{
	const struct selection *selection = totals->selection;
	struct map numbers = {0};

	*vector_push(&totals->groups) = (struct group){0};
	for (uint32_t index = 1; index < selection->model.processes.count; index++) {
		const struct process *process = &selection->model.processes.items[index];

		if (!selection_has_process(selection, index))
			continue;

		AUTO_FREE char *key =
			format_text("%u %s", process->rank, by_program ? process->program : "");
		int64_t *number = map_at(&numbers, key, strlen(key));

		if (!*number) {
			*number = (int64_t)totals->groups.count;
			*vector_push(&totals->groups) = (struct group){.process = index};
			*vector_push(&totals->busy.groups) = (struct busy_group){0};
		}
		totals->busy.group_of[index] = (uint32_t)*number;
		span_set_gather(&totals->busy.groups.items[*number].base,
				&selection->processes[index].base, ALL_TIME);
	}
	vector_for_each(group, &totals->busy.groups)
		span_set_sort(&group->base);
	map_clear(&numbers);
}

static struct cell *cell_of(struct totals *totals, uint32_t thread, uint32_t name)
{
	uint32_t *latest = &totals->latest_cells[totals->selection->model.names->shown[name]];

	if (totals->cells.items[*latest].thread != thread) {
		*vector_push(&totals->cells) =
			(struct cell){.thread = thread, .earlier = *latest, .min_ns = INT64_MAX};
		*latest = (uint32_t)totals->cells.count - 1;
	}
	return &totals->cells.items[*latest];
}

static void add_total(void *state, const struct scanned_total *total)
{
	struct totals *totals = state;
	uint32_t process = totals->selection->model.threads.items[total->thread].process;

	if (!selection_has_total(totals->selection, process, total->interval))
		return;

	struct cell *cell = cell_of(totals, total->thread, total->name);
	struct group *group = &totals->groups.items[totals->busy.group_of[process]];

	group->events += total->calls;
	group->kernel_ns += role_is_kernel(total->role) ? total->total_ns : 0;
	if (total->role == ROLE_INIT || total->role == ROLE_FINALIZE)
		group->edges_ns += total->total_ns;
	cell->calls += total->calls;
	cell->total_ns += total->total_ns;
	cell->max_ns = most(cell->max_ns, total->max_ns);
	if (total->min_ns != RECORD_NULL)
		cell->min_ns = least(cell->min_ns, total->min_ns);
}

static void add_time(void *state, const struct scanned_time *time)
{
	struct totals *totals = state;

	if (selection_has_total(totals->selection, time->process, time->interval))
		totals->groups.items[totals->busy.group_of[time->process]].summed_ns[time->kind] +=
			time->ns;
}

static void add_event(void *state, const struct scanned_event *event)
{
	struct totals *totals = state;
	uint32_t process = totals->selection->model.threads.items[event->thread].process;
	bool is_summed = totals->selection->processes[process].by_totals;

	if (!is_summed)
		busy_count(&totals->busy, event);
	if ((is_summed && !event->is_open) || !selection_has(totals->selection, event))
		return;

	struct cell *cell = cell_of(totals, event->thread, event->name);

	/* Its time is in the totals. */
	if (is_summed) {
		cell->unfinished++;
		cell->max_ns = most(cell->max_ns, span_ns(event->span));
		return;
	}

	uint32_t number = totals->busy.group_of[process];
	struct group *group = &totals->groups.items[number];
	struct span own = scanned_own_span(event);
	int64_t ns = span_overlap(own, totals->selection->time);
	/* Of a loop of polls only the mean is known. */
	int64_t each_ns = event->calls > 1 ? span_ns(own) / event->calls : span_ns(own);

	group->events++;
	group->kernel_ns += role_is_kernel(event->role) ? ns : 0;
	if (event->role == ROLE_INIT || event->role == ROLE_FINALIZE)
		group->edges_ns += span_set_ns(&totals->busy.groups.items[number].base, own);
	cell->total_ns += ns;
	cell->max_ns = most(cell->max_ns, each_ns);
	if (event->is_open) {
		cell->unfinished++;
	} else {
		cell->calls += event->calls;
		cell->min_ns = least(cell->min_ns, each_ns);
	}
}

/* One name's time on a rank. */
struct rank_sum {
	uint32_t name;
	int64_t total_ns;
	int64_t working_ns;
};

static int store_name(const struct totals *totals, uint32_t name, struct rank_sum *by_rank,
		      index_list *ranks, sqlite3_stmt *insert)
{
	const struct model *model = &totals->selection->model;
	const struct cell *cells = totals->cells.items;
	enum role role = model->names->roles[name];
	struct cell all = {.min_ns = INT64_MAX};

	ranks->count = 0;
	for (uint32_t at = totals->latest_cells[name]; at; at = cells[at].earlier) {
		const struct cell *cell = &cells[at];
		uint32_t rank = model->threads.items[cell->thread].rank;

		if (by_rank[rank].name != name) {
			by_rank[rank] = (struct rank_sum){.name = name};
			*vector_push(ranks) = rank;
		}
		by_rank[rank].total_ns += cell->total_ns;
		if (!model_is_standby(model, cell->thread, role))
			by_rank[rank].working_ns += cell->total_ns;
		all.calls += cell->calls;
		all.unfinished += cell->unfinished;
		all.total_ns += cell->total_ns;
		all.min_ns = least(all.min_ns, cell->min_ns);
		all.max_ns = most(all.max_ns, cell->max_ns);
	}

	int64_t standby_ns = all.total_ns;
	int64_t rank_min_ns = INT64_MAX;
	int64_t rank_working_ns = 0;
	uint32_t top = model->threads.items[cells[totals->latest_cells[name]].thread].rank;

	vector_for_each(rank, ranks) {
		const struct rank_sum *sum = &by_rank[*rank];

		standby_ns -= sum->working_ns;
		rank_min_ns = least(rank_min_ns, sum->total_ns);
		rank_working_ns = most(rank_working_ns, sum->working_ns);
		if ((order_of(sum->total_ns, by_rank[top].total_ns) ?: order_of(top, *rank)) > 0)
			top = *rank;
	}

	const int64_t values[] = {all.calls,
				  all.unfinished,
				  all.total_ns,
				  standby_ns,
				  all.calls ? all.min_ns : RECORD_NULL,
				  all.max_ns,
				  (int64_t)ranks->count,
				  rank_min_ns,
				  by_rank[top].total_ns,
				  model->ranks.items[top].number,
				  rank_working_ns};

	sqlite3_bind_int64(insert, 1, name);
	sqlite3_bind_text(insert, 2, role_word(role), -1, SQLITE_STATIC);
	sqlite3_bind_text(insert, 3, role_family_word(role_family(role)), -1, SQLITE_STATIC);
	return database_insert(insert, 4, values, COUNT_OF(values));
}

static int store_names(const struct totals *totals)
{
	const struct model *model = &totals->selection->model;
	AUTO_FINALIZE sqlite3_stmt *insert =
		query_create_table(model->db, &stats_totals[NAME_TOTALS]);
	AUTO_FREE struct rank_sum *by_rank = allocate(model->ranks.count, sizeof(*by_rank));
	index_list ranks = {0};
	int result = insert ? 0 : -1;

	for (uint32_t name = 1; result == 0 && name < model->names->count; name++)
		if (totals->latest_cells[name])
			result = store_name(totals, name, by_rank, &ranks, insert);
	free(ranks.items);
	return result;
}

static int store_groups(const struct totals *totals, const struct sql_module *table)
{
	const struct model *model = &totals->selection->model;
	AUTO_FINALIZE sqlite3_stmt *insert = query_create_table(model->db, table);

	for (uint32_t index = 1; insert && index < totals->groups.count; index++) {
		const struct group *group = &totals->groups.items[index];
		const struct process *process = &model->processes.items[group->process];
		const struct rank *rank = &model->ranks.items[process->rank];
		int64_t base_ns = span_set_ns(&totals->busy.groups.items[index].base, ALL_TIME);
		/* The recorder learns of a kill a moment late. */
		int64_t values[] = {base_ns,
				    group->events,
				    least(base_ns, group->summed_ns[BUSY_MPI]),
				    least(base_ns, group->summed_ns[BUSY_CUDA]),
				    group->kernel_ns,
				    group->edges_ns};

		if (table == &stats_totals[RANK_TOTALS] &&
		    totals->busy.group_of[rank->main_process])
			process = &model->processes.items[rank->main_process];
		sqlite3_bind_int64(insert, 1, rank->step);
		sqlite3_bind_int64(insert, 2, rank->number);
		sqlite3_bind_text(insert, 3, process->program, -1, SQLITE_STATIC);
		sqlite3_bind_text(insert, 4, process->host, -1, SQLITE_STATIC);
		if (busy_add_ns(&totals->busy, index, BUSY_MPI, &values[2]) < 0 ||
		    busy_add_ns(&totals->busy, index, BUSY_CUDA, &values[3]) < 0 ||
		    database_insert(insert, 5, values, COUNT_OF(values)) < 0)
			return -1;
	}
	return insert ? 0 : -1;
}

/* Most summaries want both the names and the ranks, so one pass makes the two. */
static int make_table(sqlite3 *db, const struct sql_module *table, void *context)
{
	struct selection *selection = context;
	bool by_program = table == &stats_totals[PROGRAM_TOTALS];
	struct totals totals = {.selection = selection,
				.latest_cells =
					allocate(selection->model.names->count, sizeof(uint32_t)),
				.busy = busy_new(&selection->model)};

	*vector_push(&totals.cells) = (struct cell){0};
	form_groups(&totals, by_program);

	bool has_failed =
		model_scan(&selection->model, NULL, add_event, &totals) < 0 ||
		model_scan_totals(&selection->model, add_total, &totals) < 0 ||
		model_scan_times(&selection->model, add_time, &totals) < 0 ||
		database_run(db, "SAVEPOINT totals") < 0 ||
		store_groups(&totals, by_program ? table : &stats_totals[RANK_TOTALS]) < 0 ||
		(!by_program && store_names(&totals) < 0) || database_run(db, "RELEASE totals") < 0;

	AUTO_FREE char *late_start = has_failed || by_program || selection->uses_totals
					     ? NULL
					     : late_start_warning(&selection->model);

	if (late_start)
		say("warning: %s: %s", sqlite3_db_filename(db, "main"), late_start);
	busy_free(&totals.busy);
	free(totals.groups.items);
	free(totals.cells.items);
	free(totals.latest_cells);
	return has_failed ? -1 : 0;
}

void totals_offer(struct selection *selection)
{
	query_offer(selection->model.db, stats_totals, make_table, selection);
}
