#include "analysis/stats/selection.h"

#include <string.h>

#include "base/failure.h"
#include "base/rank_list.h"
#include "base/words.h"
#include "common/record.h"

struct interval {
	int64_t start;
	int64_t end;
};

struct chosen_process {
	bool is_chosen;
	VECTOR(struct interval) ranges; /* in order, and apart */
};

struct selection {
	VECTOR(struct chosen_process) processes; /* by process_id */
	struct interval time;
	bool by_range;
};

static size_t ranges_begun_by(const struct chosen_process *process, int64_t time)
{
	size_t low = 0;
	size_t high = process->ranges.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (process->ranges.items[middle].start <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_in_range(const struct chosen_process *process, int64_t time)
{
	size_t begun = ranges_begun_by(process, time);

	return begun && time <= process->ranges.items[begun - 1].end;
}

bool selection_has(const struct selection *selection, int64_t process_id, int64_t begun,
		   int64_t start, int64_t end)
{
	if ((uint64_t)process_id >= selection->processes.count)
		return false;

	const struct chosen_process *process = &selection->processes.items[process_id];

	return process->is_chosen && start < selection->time.end &&
	       (end > selection->time.start || start >= selection->time.start) &&
	       (!selection->by_range || is_in_range(process, begun));
}

int64_t selection_overlap(const struct selection *selection, int64_t start, int64_t end)
{
	return (end < selection->time.end ? end : selection->time.end) -
	       (start > selection->time.start ? start : selection->time.start);
}

bool selection_is_by_range(const struct selection *selection)
{
	return selection->by_range;
}

static void selected(sqlite3_context *context, int count, sqlite3_value **values)
{
	int64_t start = sqlite3_value_int64(values[1]);
	bool has_end = sqlite3_value_type(values[2]) != SQLITE_NULL;
	bool has_launch = count > 3 && sqlite3_value_type(values[3]) != SQLITE_NULL;

	sqlite3_result_int(context,
			   selection_has(sqlite3_user_data(context), sqlite3_value_int64(values[0]),
					 has_launch ? sqlite3_value_int64(values[3]) : start, start,
					 has_end ? sqlite3_value_int64(values[2]) : INT64_MAX));
}

static void selected_ns(sqlite3_context *context, int count, sqlite3_value **values)
{
	if (sqlite3_value_type(values[count - 1]) != SQLITE_NULL)
		sqlite3_result_int64(context, selection_overlap(sqlite3_user_data(context),
								sqlite3_value_int64(values[0]),
								sqlite3_value_int64(values[1])));
}

static int64_t time_in_ranges(const struct selection *selection,
			      const struct chosen_process *process, int64_t start, int64_t end)
{
	size_t begun = ranges_begun_by(process, start);
	int64_t total = 0;

	for (size_t index = begun ? begun - 1 : 0;
	     index < process->ranges.count && process->ranges.items[index].start < end; index++) {
		struct interval range = process->ranges.items[index];
		int64_t ns = selection_overlap(selection, range.start > start ? range.start : start,
					       range.end < end ? range.end : end);

		total += ns > 0 ? ns : 0;
	}
	return total;
}

static void range_ns(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct selection *selection = sqlite3_user_data(context);
	uint64_t id = (uint64_t)sqlite3_value_int64(values[0]);

	if (id < selection->processes.count && selection->processes.items[id].ranges.count)
		sqlite3_result_int64(context,
				     time_in_ranges(selection, &selection->processes.items[id],
						    sqlite3_value_int64(values[1]),
						    sqlite3_value_int64(values[count - 1])));
}

static int choose_processes(struct selection *selection, sqlite3 *db, const struct filter *filter)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db,
		"SELECT process_id, rank, ifnull(program GLOB %Q, 1) FROM _processes ORDER BY 1",
		filter->program);
	bool has_any = false;
	int result;

	if (filter->ranks && !rank_list_is_valid(filter->ranks))
		return fail("--ranks takes a list such as 0,8-15, not `%s`", filter->ranks);
	while ((result = database_step(row)) > 0) {
		bool is_chosen = sqlite3_column_int(row, 2) &&
				 (!filter->ranks ||
				  rank_list_has(filter->ranks, sqlite3_column_int64(row, 1)));

		selection->processes.count = (uint32_t)sqlite3_column_int(row, 0) + (size_t)1;
		vector_reserve(&selection->processes, selection->processes.count);
		selection->processes.items[selection->processes.count - 1].is_chosen = is_chosen;
		has_any |= is_chosen;
	}
	if (result == 0 && !has_any && (filter->ranks || filter->program))
		return fail("no traced process has that rank and program; `trace stats REPORT "
			    "--report ranks` lists them");
	return result;
}

static int choose_ranges(struct selection *selection, sqlite3 *db, const char *name)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db,
		"SELECT t.process_id, e.start, e.start + e.duration FROM _events e "
		"CROSS JOIN _threads t USING (thread_id) WHERE e.name_id IN (SELECT name_id "
		"FROM _names WHERE source = 'nvtx' AND %Q IN (name, name || '@' || domain)) "
		"AND t.process_id BETWEEN 0 AND %lld ORDER BY 1, 2",
		name, (long long)selection->processes.count - 1);
	int result;

	while ((result = database_step(row)) > 0) {
		struct chosen_process *process =
			&selection->processes.items[sqlite3_column_int64(row, 0)];
		struct interval range = {sqlite3_column_int64(row, 1), database_nullable(row, 2)};

		if (range.end == RECORD_NULL)
			range.end = INT64_MAX;
		if (!is_in_range(process, range.start))
			*vector_push(&process->ranges) = range;
		else if (!is_in_range(process, range.end))
			process->ranges.items[process->ranges.count - 1].end = range.end;
		selection->by_range = true;
	}
	if (result == 0 && !selection->by_range)
		return fail(
			"there is no range `%s`; `trace stats REPORT --report ranges` lists them",
			name);
	return result;
}

struct selection *selection_new(sqlite3 *db, const struct filter *filter)
{
	struct selection *selection = allocate(1, sizeof(*selection));

	selection->time = (struct interval){INT64_MIN / 2, INT64_MAX / 2};
	if ((filter->time &&
	     words_parse_span(filter->time, &selection->time.start, &selection->time.end) < 0) ||
	    choose_processes(selection, db, filter) < 0)
		goto failed;
	for (int arguments = 3; arguments <= 4; arguments++)
		sqlite3_create_function(db, "selected", arguments, SQLITE_UTF8, selection, selected,
					NULL, NULL);
	sqlite3_create_function(db, "selected_ns", 2, SQLITE_UTF8, selection, selected_ns, NULL,
				NULL);
	sqlite3_create_function(db, "range_ns", 3, SQLITE_UTF8, selection, range_ns, NULL, NULL);
	/* Before the ranges are known, as no process begins within one. */
	if (database_run(db,
			 "CREATE TEMP TABLE selected_processes AS SELECT process_id, step, rank, "
			 "program, host, max(start, %lld) AS start, min(end, %lld) AS end "
			 "FROM _processes WHERE selected(process_id, start, end)",
			 (long long)selection->time.start, (long long)selection->time.end) < 0 ||
	    (filter->range && choose_ranges(selection, db, filter->range) < 0))
		goto failed;
	if (filter->range && database_run(db, "DELETE FROM selected_processes "
					      "WHERE range_ns(process_id, start, end) IS NULL") < 0)
		goto failed;
	return selection;
failed:
	selection_free(selection);
	return NULL;
}

void selection_free(struct selection *selection)
{
	if (!selection)
		return;
	vector_for_each(process, &selection->processes)
		free(process->ranges.items);
	free(selection->processes.items);
	free(selection);
}
