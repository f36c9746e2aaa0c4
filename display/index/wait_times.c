#include "display/index/wait_times.h"

#include <math.h>

#include "analysis/causes.h"

/* From `time` on, a total grows by so much more in each nanosecond. */
struct turn {
	int64_t time;
	double rate;
};

typedef VECTOR(struct turn) turn_list;

struct gathering {
	const struct model *model;
	turn_list *turns; /* by the model's rank, and then by measure */
};

static void add_turns(struct gathering *gathering, uint32_t thread, enum wait_measure measure,
		      const struct wait *wait, int64_t ns)
{
	uint32_t rank = gathering->model->threads.items[thread].rank;
	turn_list *turns = &gathering->turns[(size_t)rank * WAIT_MEASURES + measure];
	double rate = (double)ns / (double)wait_length_ns(wait);

	*vector_push(turns) = (struct turn){wait->start, rate};
	*vector_push(turns) = (struct turn){wait_end(wait), -rate};
}

static void add_share(void *context, const struct wait *wait, struct share share)
{
	struct gathering *gathering = context;

	if (share.cause_thread)
		add_turns(gathering, share.cause_thread, MEASURE_BLAME, wait, share.ns);
}

static int by_time(const void *left, const void *right)
{
	return order_of(((const struct turn *)left)->time, ((const struct turn *)right)->time);
}

/* The last row lasts for ever, so that every time has one. */
static int write_totals(sqlite3_stmt *insert, int64_t rank_id, int64_t measure, turn_list *turns)
{
	double rate = 0;
	double total_ns = 0;
	int64_t open_waits = 0;

	if (turns->count)
		qsort(turns->items, turns->count, sizeof(*turns->items), by_time);
	for (size_t index = 0; index + 1 < turns->count; index++) {
		const struct turn *turn = &turns->items[index];
		int64_t before_ns = llround(total_ns);

		open_waits += turn->rate > 0 ? 1 : -1;
		rate = open_waits ? rate + turn->rate : 0;
		total_ns += rate * (double)(turn[1].time - turn->time);

		const int64_t row[] = {rank_id,	     measure,	turn->time,
				       turn[1].time, before_ns, llround(total_ns) - before_ns};

		if (llround(total_ns) != before_ns &&
		    database_insert(insert, 1, row, COUNT_OF(row)) < 0)
			return -1;
	}

	const int64_t last[] = {rank_id, measure, ALL_TIME.end, INT64_MAX, llround(total_ns), 0};

	return database_insert(insert, 1, last, COUNT_OF(last));
}

static int write_ranks(struct gathering *gathering)
{
	const struct model *model = gathering->model;
	AUTO_FINALIZE sqlite3_stmt *insert = database_prepare(
		model->db, "INSERT INTO view_wait_times VALUES (?, ?, ?, ?, ?, ?)");

	for (size_t rank = 1; insert && rank < model->ranks.count; rank++) {
		int64_t id_after;

		if (database_integer(
			    model->db, &id_after,
			    "SELECT rank_id + 1 FROM view_ranks WHERE step = %lld AND rank = %lld",
			    (long long)model->ranks.items[rank].step,
			    (long long)model->ranks.items[rank].number) < 0)
			return -1;
		for (int measure = 0; id_after && measure < WAIT_MEASURES; measure++)
			if (write_totals(insert, id_after - 1, measure,
					 &gathering->turns[rank * WAIT_MEASURES + measure]) < 0)
				return -1;
	}
	return insert ? 0 : -1;
}

static int write_waits(struct gathering *gathering, const struct waits *waits)
{
	const struct model *model = gathering->model;
	AUTO_FINALIZE sqlite3_stmt *insert =
		database_prepare(model->db, "INSERT INTO view_waits VALUES (?, ?, ?, ?)");

	for (size_t index = 1; insert && index < waits->thread_first[model->threads.count];
	     index++) {
		const struct wait *wait = &waits->list[index];
		const int64_t row[] = {model_event_id(model, wait->event), wait->start,
				       wait_end(wait), model_event_id(model, wait->late_event)};

		if (!wait_length_ns(wait))
			continue;
		add_turns(gathering, model->events[wait->event].thread, MEASURE_WAITING, wait,
			  wait_length_ns(wait));
		if (database_insert(insert, 1, row, COUNT_OF(row)) < 0)
			return -1;
	}
	return insert ? 0 : -1;
}

int wait_times_build(struct analysis *analysis, const char *schema)
{
	const struct model *model = &analysis->model;
	size_t lists = model->ranks.count * WAIT_MEASURES;
	AUTO_FREE turn_list *turns = allocate(lists, sizeof(*turns));
	struct gathering gathering = {model, turns};

	if (database_run(model->db,
			 "CREATE TABLE %s.view_waits (event_id, start, end, late_event,"
			 " PRIMARY KEY (event_id, start) ON CONFLICT IGNORE) WITHOUT ROWID;"
			 "CREATE TABLE %s.view_wait_times (rank_id, measure, start, end, before_ns,"
			 " ns, PRIMARY KEY (rank_id, measure, end)) WITHOUT ROWID",
			 schema, schema) < 0)
		return -1;
	causes_visit(model, &analysis->waits, add_share, &gathering);

	int result = write_waits(&gathering, &analysis->waits) < 0 ? -1 : write_ranks(&gathering);

	for (size_t index = 0; index < lists; index++)
		free(turns[index].items);
	return result;
}

static int read_row(struct wait_reader *reader, int64_t time)
{
	if (!reader->rows)
		reader->rows = database_prepare(
			reader->db,
			"SELECT start, end, before_ns, ns FROM view_wait_times WHERE"
			" rank_id = ? AND measure = ? AND end > ? ORDER BY end LIMIT 1");
	if (!reader->rows)
		return -1;
	sqlite3_reset(reader->rows);
	sqlite3_bind_int64(reader->rows, 1, (int64_t)reader->rank_id);
	sqlite3_bind_int(reader->rows, 2, reader->measure);
	sqlite3_bind_int64(reader->rows, 3, time);
	if (database_step(reader->rows) < 0)
		return -1;
	reader->growth = (struct span){sqlite3_column_int64(reader->rows, 0),
				       sqlite3_column_int64(reader->rows, 1)};
	reader->known = (struct span){time, reader->growth.end};
	reader->before_ns = sqlite3_column_int64(reader->rows, 2);
	reader->ns = sqlite3_column_int64(reader->rows, 3);
	return 0;
}

int wait_times_until(struct wait_reader *reader, size_t rank_id, enum wait_measure measure,
		     int64_t time, int64_t *total_ns)
{
	bool is_known = reader->rank_id == rank_id && reader->measure == measure &&
			reader->known.start <= time && time < reader->known.end;

	reader->rank_id = rank_id;
	reader->measure = measure;
	if (!is_known && read_row(reader, time) < 0)
		return -1;
	*total_ns = reader->before_ns;
	if (reader->ns && time > reader->growth.start)
		*total_ns += llround((double)reader->ns * (double)(time - reader->growth.start) /
				     (double)span_ns(reader->growth));
	return 0;
}

void wait_reader_free(struct wait_reader *reader)
{
	sqlite3_finalize(reader->rows);
}
