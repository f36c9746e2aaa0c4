#include "analysis/stats/iteration_totals.h"

#include <math.h>

#include "analysis/iterations/series.h"
#include "base/failure.h"
#include "model/connection.h"

extern const struct sql_module stats_iteration_totals[];

static int store(sqlite3_stmt *insert, const struct model *model, const struct series *series)
{
	const struct rank *first = &model->ranks.items[*series->ranks.items];
	size_t count = series->count;
	int64_t loop_ns = 0;
	double squares = 0;
	int column = 0;

	for (size_t index = 0; index < count; index++)
		loop_ns += span_ns(series->iterations[index]);
	for (size_t index = 0; index < count; index++)
		squares += pow((double)span_ns(series->iterations[index]) -
				       (double)loop_ns / (double)count,
			       2);

	const int64_t values[] = {
		first->step,
		(int64_t)series->ranks.count,
		first->number,
		(int64_t)count,
		loop_ns,
		series_quantile_ns(series, 0, count, 0),
		series_quantile_ns(series, 0, count, 50),
		series_quantile_ns(series, 0, count, 95),
		series_quantile_ns(series, 0, count, 100),
		llround(sqrt(squares / (double)count)),
		series_fifth_ns(series, 0),
		series_fifth_ns(series, SERIES_FIFTHS - 1),
		span_ns((struct span){series->active.start, series_span(series).start}),
		span_ns((struct span){series_span(series).end, series->active.end}),
	};

	sqlite3_reset(insert);
	for (size_t index = 0; index < COUNT_OF(values); index++)
		sqlite3_bind_int64(insert, ++column, values[index]);
	sqlite3_bind_text(insert, ++column, first->program, -1, SQLITE_TRANSIENT);
	return database_step(insert);
}

static int store_all(const struct selection *selection, const struct iterations *iterations,
		     const struct sql_module *table)
{
	const struct model *model = iterations->model;
	AUTO_FINALIZE sqlite3_stmt *insert = query_create_table(model->db, table);
	AUTO_FREE bool *is_chosen = allocate(model->ranks.count, sizeof(*is_chosen));
	int result = insert ? 0 : -1;

	for (size_t rank = 1; rank < model->ranks.count; rank++)
		is_chosen[rank] =
			selection->processes[model->ranks.items[rank].main_process].is_chosen;

	series_list list = series_find(iterations, is_chosen, selection->time);

	vector_for_each(series, &list)
		result = result ?: store(insert, model, series);
	series_list_free(&list);
	return result;
}

static int make_table(sqlite3 *db, const struct sql_module *table, void *context)
{
	const struct iteration_choice *choice = context;
	const struct selection *selection = choice->selection;
	struct iterations iterations;
	struct model model;

	if (selection->by_range)
		return fail(
			"the report `iterations` takes no --range; name that range with --iteration");

	int result = iterations_load(&iterations, &model, db, choice->marker)
			     ?: store_all(selection, &iterations, table);

	iterations_free(&iterations);
	model_free(&model);
	return result;
}

void iteration_totals_offer(struct iteration_choice *choice)
{
	query_offer(choice->selection->model.db, stats_iteration_totals, make_table, choice);
}
