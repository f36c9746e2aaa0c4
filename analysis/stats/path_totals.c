#include "analysis/stats/path_totals.h"

#include "model/connection.h"

extern const struct sql_module stats_path_totals[];

struct key {
	int64_t stack_id;
	uint32_t name;
	uint32_t rank;
};

struct total {
	struct key key;
	int64_t calls;
	int64_t total_ns;
};

struct tally {
	struct selection *selection;
	sqlite3_stmt *paths; /* in the order of the events, which the scan has too */
	int step;	     /* the result of its latest step */
	struct map numbers;  /* by key: an index into `totals`, plus 1 */
	VECTOR(struct total) totals;
};

static int64_t stack_of(struct tally *tally, int64_t event)
{
	while (tally->step > 0 && sqlite3_column_int64(tally->paths, 0) < event)
		tally->step = database_step(tally->paths);
	return tally->step > 0 && sqlite3_column_int64(tally->paths, 0) == event
		       ? sqlite3_column_int64(tally->paths, 1)
		       : RECORD_NULL;
}

static void add_event(void *state, const struct scanned_event *event)
{
	struct tally *tally = state;
	const struct model *model = &tally->selection->model;
	enum role_family family = role_family(event->role);
	int64_t stack_id = stack_of(tally, event->id);

	if ((stack_id == RECORD_NULL && family != FAMILY_COMMUNICATION &&
	     family != FAMILY_DEVICE_CALL && family != FAMILY_OTHER) ||
	    !selection_has(tally->selection, event))
		return;

	struct key key = {stack_id, model->names->shown[event->name],
			  model->threads.items[event->thread].rank};
	int64_t *number = map_at(&tally->numbers, &key, sizeof(key));

	if (!*number) {
		*vector_push(&tally->totals) = (struct total){.key = key};
		*number = (int64_t)tally->totals.count;
	}

	struct total *total = &tally->totals.items[*number - 1];

	total->calls += event->calls;
	total->total_ns += span_overlap(scanned_own_span(event), tally->selection->time);
}

static int store(const struct tally *tally, const struct sql_module *table)
{
	const struct model *model = &tally->selection->model;
	AUTO_FINALIZE sqlite3_stmt *insert = query_create_table(model->db, table);

	vector_for_each(total, &tally->totals) {
		const struct rank *rank = &model->ranks.items[total->key.rank];
		const int64_t values[] = {total->key.name, total->key.stack_id, rank->step,
					  rank->number,	   total->calls,	total->total_ns};

		if (!insert || database_insert(insert, 1, values, COUNT_OF(values)) < 0)
			return -1;
	}
	return insert ? 0 : -1;
}

static int make_table(sqlite3 *db, const struct sql_module *table, void *context)
{
	struct tally tally = {
		.selection = context,
		.paths = database_prepare(
			db, "SELECT event_id, stack_id FROM call_paths ORDER BY event_id"),
	};

	tally.step = database_step(tally.paths);

	bool has_failed =
		model_scan(&tally.selection->model, NULL, add_event, &tally) < 0 || tally.step < 0;

	sqlite3_finalize(tally.paths);
	has_failed = has_failed || database_run(db, "SAVEPOINT paths") < 0 ||
		     store(&tally, table) < 0 || database_run(db, "RELEASE paths") < 0;
	map_clear(&tally.numbers);
	free(tally.totals.items);
	return has_failed ? -1 : 0;
}

void path_totals_offer(struct selection *selection)
{
	query_offer(selection->model.db, stats_path_totals, make_table, selection);
}
