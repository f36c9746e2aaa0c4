#include "analysis/stats/selection.h"

#include "base/failure.h"

static bool is_in_time(const struct selection *selection, struct span span)
{
	return span.start < selection->time.end &&
	       (span.end > selection->time.start || span.start >= selection->time.start);
}

/* A range holds what begins at its very end. */
static bool is_in_range(const struct chosen_process *process, int64_t time)
{
	return span_set_ns(&process->ranges, (struct span){time - 1, time + 1});
}

static bool counts(const struct selection *selection, uint32_t index, struct span span,
		   int64_t begun)
{
	const struct chosen_process *process = &selection->processes[index];

	return process->is_chosen && is_in_time(selection, span) &&
	       (!selection->by_range || is_in_range(process, begun));
}

bool selection_has(struct selection *selection, const struct scanned_event *event)
{
	const struct model *model = &selection->model;
	int64_t begun = RECORD_NULL;

	if (selection->by_range && role_family(event->role) == FAMILY_DEVICE_WORK)
		begun = model_launch_start(&selection->launch, model->db, event->id);
	return counts(selection, model->threads.items[event->thread].process, event->span,
		      begun == RECORD_NULL ? event->span.start : begun);
}

bool selection_has_total(const struct selection *selection, uint32_t index, struct span interval)
{
	const struct chosen_process *process = &selection->processes[index];

	return process->is_chosen && process->by_totals && is_in_time(selection, interval);
}

bool selection_has_process(const struct selection *selection, uint32_t process)
{
	return selection->processes[process].is_chosen &&
	       is_in_time(selection, selection->model.processes.items[process].life) &&
	       (!selection->by_range || selection->processes[process].ranges.count);
}

/* The functions in SQL. */

static int64_t integer_or(sqlite3_value *value, int64_t otherwise)
{
	return sqlite3_value_type(value) == SQLITE_NULL ? otherwise : sqlite3_value_int64(value);
}

static struct span span_from(sqlite3_value **values)
{
	return (struct span){integer_or(values[0], ALL_TIME.start),
			     integer_or(values[1], ALL_TIME.end)};
}

static void selected(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct selection *selection = sqlite3_user_data(context);
	uint32_t process = model_process_index(&selection->model, sqlite3_value_int64(values[0]));
	struct span span = span_from(values + 1);

	sqlite3_result_int(context,
			   counts(selection, process, span,
				  count > 3 ? integer_or(values[3], span.start) : span.start));
}

static void selected_process(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct selection *selection = sqlite3_user_data(context);
	int64_t id = sqlite3_value_int64(values[count - 1]);

	sqlite3_result_int(context, selection_has_process(
					    selection, model_process_index(&selection->model, id)));
}

static void by_totals(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct selection *selection = sqlite3_user_data(context);
	int64_t id = sqlite3_value_int64(values[count - 1]);

	sqlite3_result_int(
		context,
		selection->processes[model_process_index(&selection->model, id)].by_totals);
}

static void selected_total(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct selection *selection = sqlite3_user_data(context);
	uint32_t process = model_process_index(&selection->model, sqlite3_value_int64(values[0]));

	sqlite3_result_int(context,
			   selection_has_total(selection, process, span_from(values + count - 2)));
}

static void selected_ns(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct selection *selection = sqlite3_user_data(context);

	if (sqlite3_value_type(values[count - 1]) != SQLITE_NULL)
		sqlite3_result_int64(context, span_overlap(selection->time, span_from(values)));
}

static void recorded_ns(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct selection *selection = sqlite3_user_data(context);
	uint32_t process = model_process_index(&selection->model, sqlite3_value_int64(values[0]));

	sqlite3_result_int64(
		context, span_set_ns(&selection->model.processes.items[process].recorded,
				     span_common(selection->time, span_from(values + count - 2))));
}

static void range_ns(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct selection *selection = sqlite3_user_data(context);
	uint32_t process = model_process_index(&selection->model, sqlite3_value_int64(values[0]));

	if (selection->by_range)
		sqlite3_result_int64(context, span_set_ns(&selection->processes[process].base,
							  span_from(values + count - 2)));
}

static void unfinished_end(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct model *model = &((const struct selection *)sqlite3_user_data(context))->model;
	int64_t id = sqlite3_value_int64(values[count - 1]);
	AUTO_FINALIZE sqlite3_stmt *event = database_prepare(
		model->db, "SELECT thread_id, name_id, start FROM raw_events WHERE event_id = ?");

	if (event && database_look_up(event, id) > 0)
		sqlite3_result_int64(
			context,
			model_event_end(model, id,
					model_thread_index(model, sqlite3_column_int64(event, 0)),
					names_index(model->names, sqlite3_column_int64(event, 1)),
					sqlite3_column_int64(event, 2)));
}

static void register_functions(struct selection *selection)
{
	static const struct {
		const char *name;
		int arguments;
		void (*call)(sqlite3_context *, int, sqlite3_value **);
	} functions[] = {
		{"selected", 3, selected},
		{"selected", 4, selected},
		{"selected_ns", 2, selected_ns},
		{"recorded_ns", 3, recorded_ns},
		{"selected_process", 1, selected_process},
		{"by_totals", 1, by_totals},
		{"selected_total", 3, selected_total},
		{"range_ns", 3, range_ns},
		{"unfinished_end", 1, unfinished_end},
	};

	for (size_t index = 0; index < COUNT_OF(functions); index++)
		sqlite3_create_function(selection->model.db, functions[index].name,
					functions[index].arguments, SQLITE_UTF8, selection,
					functions[index].call, NULL, NULL);
}

/* Choosing. */

static int choose_processes(struct selection *selection, const struct filter *filter)
{
	size_t count = selection->model.processes.count;
	AUTO_FREE bool *is_chosen = allocate(count, sizeof(*is_chosen));
	int result = filter_processes(filter, &selection->model, is_chosen);

	for (size_t process = 0; process < count; process++)
		selection->processes[process].is_chosen = is_chosen[process];
	return result;
}

static int choose_ranges(struct selection *selection, const char *name)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		selection->model.db,
		"SELECT t.process_id, e.start, e.start + e.duration FROM raw_events e "
		"CROSS JOIN threads t USING (thread_id) WHERE e.name_id IN (SELECT name_id FROM names "
		"WHERE %Q IN (name, name || '@' || domain) AND family = 'annotation') ORDER BY 2",
		name);
	int result;

	while ((result = database_step(row)) > 0) {
		uint32_t process =
			model_process_index(&selection->model, sqlite3_column_int64(row, 0));
		int64_t end = database_nullable(row, 2);

		span_set_append(&selection->processes[process].ranges,
				(struct span){sqlite3_column_int64(row, 1),
					      end == RECORD_NULL ? ALL_TIME.end : end});
		selection->by_range = true;
	}
	if (result == 0 && !selection->by_range)
		return fail(
			"there is no range `%s`; `trace stats REPORT --report ranges` lists them",
			name);
	return result;
}

static void widen_time(void *state, const struct scanned_total *total)
{
	struct selection *selection = state;
	uint32_t index = selection->model.threads.items[total->thread].process;
	struct span *time = &selection->processes[index].time;

	if (selection_has_total(selection, index, total->interval))
		*time = (struct span){least(time->start, total->interval.start),
				      most(time->end, total->interval.end)};
}

static bool events_cover_time(const struct selection *selection)
{
	vector_for_each(process, &selection->model.processes)
		if (selection->processes[process - selection->model.processes.items].is_chosen &&
		    span_set_ns(&process->recorded, selection->time) <
			    span_set_ns(&process->summed, selection->time))
			return false;
	return true;
}

static int choose_totals(struct selection *selection, const struct filter *filter)
{
	const struct model *model = &selection->model;

	if (filter->range && model_require_events(model, "choosing a range") < 0)
		return -1;
	selection->uses_totals = model->has_totals && !filter->range &&
				 !(filter->time && events_cover_time(selection));
	for (size_t index = 0; index < model->processes.count; index++) {
		selection->processes[index].time = selection->time;
		selection->processes[index].by_totals =
			selection->uses_totals && model->processes.items[index].is_summed;
	}
	return selection->uses_totals && filter->time
		       ? model_scan_totals(model, widen_time, selection)
		       : 0;
}

static void find_base(const struct selection *selection, uint32_t index)
{
	const span_set *recorded = &selection->model.processes.items[index].recorded;
	struct chosen_process *process = &selection->processes[index];

	if (process->by_totals)
		span_set_gather(&process->base, &selection->model.processes.items[index].summed,
				process->time);
	else if (!selection->by_range)
		span_set_gather(&process->base, recorded, selection->time);
	span_set_for_each(range, &process->ranges, selection->time)
		span_set_gather(&process->base, recorded, span_common(*range, selection->time));
}

int selection_load(struct selection *selection, sqlite3 *db, const struct filter *filter)
{
	*selection = (struct selection){0};
	if (filter_time(filter, &selection->time) < 0 || model_load(&selection->model, db) < 0)
		return -1;
	selection->processes =
		allocate(selection->model.processes.count, sizeof(*selection->processes));
	if (choose_processes(selection, filter) < 0 || choose_totals(selection, filter) < 0 ||
	    (filter->range && choose_ranges(selection, filter->range) < 0))
		return -1;
	for (uint32_t process = 1; process < selection->model.processes.count; process++)
		find_base(selection, process);
	register_functions(selection);
	return 0;
}

void selection_free(struct selection *selection)
{
	for (size_t at = 0; selection->processes && at < selection->model.processes.count; at++) {
		free(selection->processes[at].ranges.items);
		free(selection->processes[at].base.items);
	}
	free(selection->processes);
	sqlite3_finalize(selection->launch);
	model_free(&selection->model);
}
