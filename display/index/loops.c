#include "display/index/loops.h"

#include "analysis/iterations/series.h"

static int write_loop(const struct model *model, const struct series *series, long long loop_id)
{
	AUTO_FINALIZE sqlite3_stmt *iteration = database_prepare(
		model->db, "INSERT INTO view_iterations VALUES (%lld, ?, ?, ?)", loop_id);
	AUTO_FINALIZE sqlite3_stmt *member =
		database_prepare(model->db,
				 "INSERT INTO view_loop_ranks SELECT %lld, rank_id FROM view_ranks"
				 " WHERE step = ? AND rank = ?",
				 loop_id);

	if (!iteration || !member)
		return -1;
	for (size_t index = 0; index < series->count; index++) {
		struct span span = series->iterations[index];
		const int64_t row[] = {(int64_t)(series->first_number + index), span.start,
				       span.end};

		if (database_insert(iteration, 1, row, COUNT_OF(row)) < 0)
			return -1;
	}
	vector_for_each(index, &series->ranks) {
		const struct rank *rank = &model->ranks.items[*index];

		if (database_insert(member, 1, (int64_t[]){rank->step, rank->number}, 2) < 0)
			return -1;
	}
	return database_run(
		model->db, "INSERT INTO view_loops VALUES (%lld, %lld, %lld)", loop_id,
		(long long)series->count,
		(long long)series_quantile_ns(series, 0, series->count, SERIES_USUAL_PERCENT));
}

int loops_build(const struct analysis *analysis, const char *schema)
{
	series_list list = series_find(&analysis->iterations, NULL, ALL_TIME);
	int result = database_run(
		analysis->model.db,
		"CREATE TABLE %s.view_loops (loop_id INTEGER PRIMARY KEY, iterations, usual_ns);"
		"CREATE TABLE %s.view_loop_ranks (loop_id, rank_id, PRIMARY KEY (loop_id, rank_id))"
		" WITHOUT ROWID;"
		"CREATE TABLE %s.view_iterations (loop_id, iteration, start, end,"
		" PRIMARY KEY (loop_id, iteration)) WITHOUT ROWID",
		schema, schema, schema);

	vector_for_each(series, &list)
		if (result == 0)
			result = write_loop(&analysis->model, series, series - list.items);
	series_list_free(&list);
	return result;
}
