#include "analysis/stats/totals.h"

#include <string.h>

#include "base/map.h"
#include "common/polls.h"
#include "model/scan.h"
#include "report/store/sql_functions.h"

enum {
	RECENT_CELLS = 1024,
};

struct cell_key {
	int64_t name_id;
	int64_t thread_id;
};

typedef VECTOR(int64_t) duration_list;

/* The events of one name in one thread. */
struct cell {
	struct cell_key key;
	int64_t process_id;
	bool is_nvtx;
	int64_t events;
	int64_t calls;
	int64_t unfinished;
	int64_t total_ns;
	int64_t min_ns;
	int64_t max_ns;
	duration_list durations; /* only under nsys's rules */
	duration_list open_starts;
};

struct totals {
	sqlite3 *db;
	const struct selection *selection;
	enum totals_rules rules;
	VECTOR(struct cell) cells;
	struct map cell_numbers;     /* from 1 */
	size_t recent[RECENT_CELLS]; /* the same, by name_id, for the usual case */
	sqlite3_stmt *describe;
	int64_t last_nvtx_ns;
};

static struct cell *cell_of(struct totals *totals, struct cell_key key)
{
	size_t *recent = &totals->recent[(uint64_t)key.name_id % RECENT_CELLS];

	if (*recent && memcmp(&totals->cells.items[*recent - 1].key, &key, sizeof(key)) == 0)
		return &totals->cells.items[*recent - 1];

	int64_t *number = map_at(&totals->cell_numbers, &key, sizeof(key));

	if (!*number) {
		sqlite3_bind_int64(totals->describe, 1, key.thread_id);
		sqlite3_bind_int64(totals->describe, 2, key.name_id);
		sqlite3_step(totals->describe);
		*vector_push(&totals->cells) =
			(struct cell){.key = key,
				      .process_id = database_nullable(totals->describe, 0),
				      .is_nvtx = sqlite3_column_int(totals->describe, 1),
				      .min_ns = INT64_MAX};
		sqlite3_reset(totals->describe);
		*number = (int64_t)totals->cells.count;
	}
	*recent = (size_t)*number;
	return &totals->cells.items[*recent - 1];
}

static void count(struct totals *totals, struct cell *cell, int64_t duration, int64_t calls)
{
	/* Of folded polls only the mean is known. For nsys's reports they are one call. */
	int64_t each = calls > 1 && totals->rules == TOTALS_OWN ? duration / calls : duration;

	cell->events++;
	cell->calls += calls;
	cell->total_ns += duration;
	cell->min_ns = each < cell->min_ns ? each : cell->min_ns;
	cell->max_ns = each > cell->max_ns ? each : cell->max_ns;
	if (totals->rules == TOTALS_NSYS)
		*vector_push(&cell->durations) = duration;
}

static void add_event(void *state, const int64_t *values)
{
	struct totals *totals = state;
	struct cell *cell = cell_of(totals, (struct cell_key){values[0], values[1]});
	int64_t start = values[2];
	bool is_open = values[3] == RECORD_NULL;
	int64_t end = is_open ? start : start + values[3];
	int64_t begun = values[5] == RECORD_NULL ? start : values[5];

	if (!selection_has(totals->selection, cell->process_id, begun, start,
			   is_open ? INT64_MAX : end))
		return;
	if (cell->is_nvtx && end > totals->last_nvtx_ns)
		totals->last_nvtx_ns = end;
	if (is_open && cell->is_nvtx && totals->rules == TOTALS_NSYS)
		*vector_push(&cell->open_starts) = start;
	else if (is_open)
		cell->unfinished++;
	else if (totals->rules == TOTALS_NSYS)
		count(totals, cell, end - start, values[4]);
	else if (polls_are_sparse(end - start, values[4]))
		count(totals, cell, 0, values[4]);
	else
		count(totals, cell, selection_overlap(totals->selection, start, end), values[4]);
}

/* The aggregates. Each gathers the durations of its group's cells. */

static void gather(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct totals *totals = sqlite3_user_data(context);
	number_list *all = aggregate_numbers(context);
	const duration_list *more =
		&totals->cells.items[sqlite3_value_int64(values[count - 1])].durations;

	vector_reserve(all, all->count + more->count);
	vector_for_each(duration, more)
		all->items[all->count++] = (double)*duration;
}

static int store_cell(sqlite3_stmt *insert, const struct cell *cell, int64_t number)
{
	const int64_t values[] = {number,
				  cell->key.name_id,
				  cell->process_id,
				  cell->events,
				  cell->calls,
				  cell->unfinished,
				  cell->total_ns,
				  cell->events ? cell->min_ns : RECORD_NULL,
				  cell->events ? cell->max_ns : RECORD_NULL};

	for (int index = 0; index < (int)COUNT_OF(values); index++)
		database_bind_nullable(insert, index + 1, values[index]);

	int result = database_step(insert);

	sqlite3_reset(insert);
	return result;
}

static int store(struct totals *totals)
{
	if (database_run(
		    totals->db,
		    "SAVEPOINT totals; CREATE TEMP TABLE _cells (cell INTEGER PRIMARY KEY, "
		    "name_id, process_id, events, calls, unfinished, total_ns, min_ns, max_ns);"
		    "CREATE TEMP VIEW totals AS SELECT * FROM _cells CROSS JOIN _names USING "
		    "(name_id) CROSS JOIN (SELECT process_id, step, rank, program FROM "
		    "_processes) USING (process_id)") < 0)
		return -1;

	AUTO_FINALIZE sqlite3_stmt *insert = database_prepare(
		totals->db, "INSERT INTO _cells VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");

	vector_for_each(cell, &totals->cells) {
		vector_for_each(start, &cell->open_starts)
			count(totals, cell, totals->last_nvtx_ns - *start, 1);
		if ((cell->events || cell->unfinished) &&
		    store_cell(insert, cell, cell - totals->cells.items) < 0)
			return -1;
	}
	return database_run(totals->db, "RELEASE totals");
}

#define EVENT_COLUMNS "name_id, thread_id, start, duration, count, "
#define LAUNCH_START                                                                               \
	"(SELECT l.start FROM _events l WHERE l.event_id = coalesce("                              \
	"(SELECT launch FROM _cuda_kernel WHERE event_id = e.event_id), "                          \
	"(SELECT launch FROM _cuda_copy WHERE event_id = e.event_id), "                            \
	"(SELECT launch FROM _cuda_memset WHERE event_id = e.event_id), "                          \
	"(SELECT launch FROM _cuda_graph WHERE event_id = e.event_id)))"

struct totals *totals_new(sqlite3 *db, const struct selection *selection, enum totals_rules rules)
{
	struct totals *totals = allocate(1, sizeof(*totals));
	const char *columns = selection_is_by_range(selection) ? EVENT_COLUMNS LAUNCH_START
							       : EVENT_COLUMNS "NULL";

	*totals = (struct totals){.db = db, .selection = selection, .rules = rules};
	totals->describe = database_prepare(
		db, "SELECT (SELECT process_id FROM _threads WHERE thread_id = ?), "
		    "(SELECT source = 'nvtx' AND kind IN ('push-pop', 'start-end', 'mark') "
		    "FROM _names WHERE name_id = ?)");
	sqlite3_create_function(db, "median_ns", 1, SQLITE_UTF8, totals, NULL, gather,
				aggregate_finish_median);
	sqlite3_create_function(db, "stddev_ns", 1, SQLITE_UTF8, totals, NULL, gather,
				aggregate_finish_stdev);
	if (totals->describe &&
	    database_integer(db, &totals->last_nvtx_ns,
			     "SELECT max(time) FROM (SELECT process_id, time FROM _nvtx_category "
			     "UNION ALL SELECT process_id, time FROM nvtx_thread_names) "
			     "WHERE selected(process_id, time, time)") == 0 &&
	    scan_rows(db, columns, "_events e", add_event, totals) == 0 && store(totals) == 0)
		return totals;
	totals_free(totals);
	return NULL;
}

void totals_free(struct totals *totals)
{
	if (!totals)
		return;
	sqlite3_finalize(totals->describe);
	sqlite3_exec(totals->db, "DROP VIEW temp.totals; DROP TABLE temp._cells", NULL, NULL, NULL);
	vector_for_each(cell, &totals->cells) {
		free(cell->durations.items);
		free(cell->open_starts.items);
	}
	free(totals->cells.items);
	map_clear(&totals->cell_numbers);
	free(totals);
}
