#include "analysis/tables.h"

#include <string.h>

#include "analysis/analysis.h"
#include "analysis/causes.h"
#include "analysis/path.h"
#include "common/record.h"
#include "model/connection.h"
#include "model/totals.h"

struct filling {
	struct analysis *analysis;
	sqlite3_stmt *insert;
	int column;
	bool has_failed;
};

static void put_integer(struct filling *filling, int64_t value)
{
	database_bind_nullable(filling->insert, ++filling->column, value);
}

static void put_real(struct filling *filling, double value)
{
	sqlite3_bind_double(filling->insert, ++filling->column, value);
}

/* The text must last until end_row(). */
static void put_text(struct filling *filling, const char *text)
{
	sqlite3_bind_text(filling->insert, ++filling->column, text, -1, SQLITE_STATIC);
}

static void end_row(struct filling *filling)
{
	filling->has_failed = filling->has_failed || database_step(filling->insert) < 0;
	filling->column = 0;
	sqlite3_reset(filling->insert);
}

/* Puts its step and its number, and returns its program. */
static const char *put_rank(struct filling *filling, uint32_t thread)
{
	const struct model *model = &filling->analysis->model;
	const struct rank *rank = &model->ranks.items[model->threads.items[thread].rank];

	put_integer(filling, thread ? rank->step : RECORD_NULL);
	put_integer(filling, thread ? rank->number : RECORD_NULL);
	return thread ? rank->program : NULL;
}

static char *json_array_of(const rank_set *ranks)
{
	AUTO_FREE char *numbers = rank_set_numbers(ranks);

	return format_text("[%s]", numbers);
}

static void fill_findings(struct filling *filling)
{
	const struct findings *findings = &filling->analysis->findings;

	filling->has_failed = analysis_find(filling->analysis, DEFAULT_THRESHOLD_PERCENT) < 0;
	vector_for_each(finding, &findings->list) {
		AUTO_FREE char *ranks = json_array_of(&finding->ranks);
		AUTO_FREE char *causes = json_array_of(&finding->cause_ranks);

		put_integer(filling, finding - findings->list.items + 1);
		put_text(filling, finding->kind);
		put_integer(filling, finding->step);
		put_text(filling, ranks);
		put_text(filling, causes);
		put_integer(filling, finding->cost_ns);
		put_integer(filling, finding->worst.start);
		put_integer(filling, finding->worst.end);
		put_integer(filling, finding->event_id);
		put_text(filling, finding->text);
		put_text(filling, finding->advice);
		put_text(filling, finding->query);
		put_text(filling, finding->cause);
		put_text(filling, finding->cause_function);
		put_text(filling, finding->cause_file);
		put_integer(filling, finding->cause_line ?: RECORD_NULL);
		put_text(filling, finding->wait_stack);
		put_integer(filling, finding->has_gain ? finding->gain_ns : RECORD_NULL);
		put_text(filling, phase_name(finding->phase));
		put_text(filling, finding->cause_from_stack);
		put_text(filling, finding->cause_to_stack);
		end_row(filling);
	}
}

static void put_segment(void *state, const struct path_segment *segment)
{
	struct filling *filling = state;
	const struct model *model = &filling->analysis->model;

	put_rank(filling, segment->thread);
	put_integer(filling, model->threads.items[segment->thread].process_id);
	put_integer(filling, model->threads.items[segment->thread].tid);
	put_integer(filling, segment->work ? segment->work->device : RECORD_NULL);
	put_integer(filling, segment->work ? segment->work->stream : RECORD_NULL);
	put_integer(filling, segment->span.start);
	put_integer(filling, segment->span.end);
	put_integer(filling, segment->span.end - segment->span.start);
	put_integer(filling, model_event_id(model, segment->event));
	put_text(filling, model_name(model, segment->event).source);
	put_text(filling, model_name(model, segment->event).text);
	put_text(filling, model_name(model, segment->range).text);
	end_row(filling);
}

static void fill_critical_path(struct filling *filling)
{
	path_visit(&filling->analysis->model, &filling->analysis->waits, put_segment, filling);
}

static void put_share(void *state, const struct wait *wait, struct share share)
{
	struct filling *filling = state;
	const struct model *model = &filling->analysis->model;

	put_integer(filling, model_event_id(model, wait->event));
	put_text(filling, wait_kind_names[wait->kind]);
	put_text(filling, put_rank(filling, model->events[wait->event].thread));
	put_integer(filling, wait->start);
	put_integer(filling,
		    model->ranks.items[model->threads.items[wait->late_thread].rank].number);
	put_text(filling, put_rank(filling, share.cause_thread));
	put_integer(filling, share.ns);
	end_row(filling);
}

static void fill_wait_causes(struct filling *filling)
{
	causes_visit(&filling->analysis->model, &filling->analysis->waits, put_share, filling);
}

static void fill_efficiency(struct filling *filling)
{
	vector_for_each(row, &filling->analysis->efficiency) {
		put_integer(filling, row->step);
		put_text(filling, row->program);
		put_integer(filling, row->ranks);
		put_integer(filling, row->runtime_ns);
		put_integer(filling, row->mean_useful_ns);
		put_integer(filling, row->max_useful_ns);
		put_integer(filling, row->ideal_ns);
		put_real(filling, row->parallel);
		put_real(filling, row->load_balance);
		put_real(filling, row->communication);
		put_real(filling, row->serialisation);
		put_real(filling, row->transfer);
		end_row(filling);
	}
}

static void fill_iterations(struct filling *filling)
{
	for (uint32_t rank = 1; rank < filling->analysis->model.ranks.count; rank++) {
		const struct rank *own = &filling->analysis->model.ranks.items[rank];
		const struct loop *loop = &filling->analysis->iterations.loops[rank];

		for (size_t index = 0; index < loop->count; index++) {
			put_integer(filling, own->step);
			put_text(filling, own->program);
			put_integer(filling, own->number);
			put_integer(filling, (int64_t)index);
			put_integer(filling, loop->iterations[index].start);
			put_integer(filling, loop->iterations[index].end);
			put_integer(filling, span_ns(loop->iterations[index]));
			end_row(filling);
		}
	}
}

int tables_make_from(struct analysis *analysis, const struct sql_module *table)
{
	/* In the order of tables.sql. */
	static void (*const fillers[])(struct filling *) = {fill_findings, fill_critical_path,
							    fill_wait_causes, fill_efficiency,
							    fill_iterations};
	sqlite3 *db = analysis->model.db;

	if (database_run(db, "SAVEPOINT filling") < 0)
		return -1;

	struct filling filling = {analysis, query_create_table(db, table), 0, false};

	if (filling.insert)
		fillers[table - analysis_tables](&filling);
	filling.has_failed |= !filling.insert;
	sqlite3_finalize(filling.insert);
	if (!filling.has_failed)
		return database_run(db, "RELEASE filling");
	sqlite3_exec(db, "ROLLBACK TO filling; RELEASE filling", NULL, NULL, NULL);
	return -1;
}

static int make_tables(sqlite3 *db, const struct sql_module *first, size_t count,
		       const char *marker, bool is_for_query)
{
	struct analysis analysis;
	int result = analysis_begin(&analysis, &(struct reading){.db = db},
				    &(struct filter){.iteration = marker});
	AUTO_FREE char *what = format_text("the table `%s`", first->name);

	if (result == 0 && is_for_query && !(first->flags & MODULE_SUMMED))
		result = model_require_events(&analysis.model, what);
	for (const struct sql_module *table = first; result == 0 && count-- && table->name; table++)
		result = tables_make_from(&analysis, table);
	analysis_end(&analysis);
	return result;
}

static int make_table(sqlite3 *db, const struct sql_module *table, void *marker)
{
	return make_tables(db, table, 1, marker, true);
}

int tables_make_all(sqlite3 *db)
{
	return make_tables(db, analysis_tables, SIZE_MAX, NULL, false);
}

void tables_offer(sqlite3 *db, const char *marker)
{
	query_offer(db, analysis_tables, make_table, (void *)marker);
}
