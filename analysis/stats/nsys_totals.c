#include "analysis/stats/nsys_totals.h"

#include "model/connection.h"
#include "report/store/sql_functions.h"

typedef VECTOR(int64_t) duration_list;

struct open_range {
	uint32_t name;
	int64_t start;
};

struct nsys_totals {
	struct selection *selection;
	duration_list *durations; /* by name */
	VECTOR(struct open_range) open_ranges;
	int64_t last_nvtx_ns;
};

static void add_event(void *state, const struct scanned_event *event)
{
	struct nsys_totals *totals = state;
	bool is_annotation = role_family(event->role) == FAMILY_ANNOTATION;

	if (!selection_has(totals->selection, event))
		return;
	if (is_annotation)
		totals->last_nvtx_ns = most(totals->last_nvtx_ns,
					    event->is_open ? event->span.start : event->span.end);
	if (!event->is_open)
		*vector_push(&totals->durations[event->name]) = span_ns(event->span);
	else if (is_annotation)
		*vector_push(&totals->open_ranges) =
			(struct open_range){event->name, event->span.start};
}

static int store(const struct nsys_totals *totals, sqlite3_stmt *insert)
{
	for (uint32_t name = 1; name < totals->selection->model.names->count; name++) {
		const duration_list *durations = &totals->durations[name];
		int64_t total_ns = 0;
		int64_t min_ns = INT64_MAX;
		int64_t max_ns = 0;

		vector_for_each(ns, durations) {
			total_ns += *ns;
			min_ns = least(min_ns, *ns);
			max_ns = most(max_ns, *ns);
		}

		const int64_t values[] = {name, (int64_t)durations->count, total_ns, min_ns,
					  max_ns};

		if (durations->count && database_insert(insert, 1, values, COUNT_OF(values)) < 0)
			return -1;
	}
	return 0;
}

static int make_table(sqlite3 *db, const struct sql_module *table, void *context)
{
	struct nsys_totals *totals = context;
	struct model *model = &totals->selection->model;
	AUTO_FINALIZE sqlite3_stmt *insert = query_create_table(db, table);

	totals->durations = allocate(model->names->count, sizeof(*totals->durations));
	if (!insert ||
	    database_integer(db, &totals->last_nvtx_ns,
			     "SELECT max(time) FROM (SELECT process_id, time FROM _nvtx_category "
			     "UNION ALL SELECT process_id, time FROM nvtx_thread_names) "
			     "WHERE selected(process_id, time, time)") < 0 ||
	    model_scan(model, NULL, add_event, totals) < 0)
		return -1;
	vector_for_each(range, &totals->open_ranges)
		*vector_push(&totals->durations[range->name]) = totals->last_nvtx_ns - range->start;
	return database_run(db, "SAVEPOINT totals") ?: store(totals, insert) ?: database_run(db, "RELEASE totals");
}

/* The step of both aggregates. */
static void gather(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct nsys_totals *totals = sqlite3_user_data(context);
	number_list *all = aggregate_numbers(context);
	const duration_list *more = &totals->durations[sqlite3_value_int64(values[count - 1])];

	vector_reserve(all, all->count + more->count);
	vector_for_each(duration, more)
		all->items[all->count++] = (double)*duration;
}

struct nsys_totals *nsys_totals_offer(struct selection *selection)
{
	static const struct sql_module tables[] = {
		{.name = "nsys_sums",
		 .sql = "CREATE TEMP TABLE nsys_sums (name_id, events, total_ns, min_ns, max_ns)"},
		{0},
	};
	struct nsys_totals *totals = allocate(1, sizeof(*totals));
	sqlite3 *db = selection->model.db;

	totals->selection = selection;
	query_offer(db, tables, make_table, totals);
	sqlite3_create_function(db, "median_ns", 1, SQLITE_UTF8, totals, NULL, gather,
				aggregate_finish_median);
	sqlite3_create_function(db, "stddev_ns", 1, SQLITE_UTF8, totals, NULL, gather,
				aggregate_finish_stdev);
	return totals;
}

void nsys_totals_free(struct nsys_totals *totals)
{
	for (size_t name = 0; totals->durations && name < totals->selection->model.names->count;
	     name++)
		free(totals->durations[name].items);
	free(totals->durations);
	free(totals->open_ranges.items);
	free(totals);
}
