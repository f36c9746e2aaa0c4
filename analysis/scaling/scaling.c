#include "analysis/scaling/scaling.h"

#include "analysis/analysis.h"
#include "analysis/iterations/series.h"
#include "analysis/stats/diff.h"
#include "analysis/stats/stats.h"
#include "base/failure.h"
#include "model/connection.h"

enum {
	TABLE_ROWS = 15,
};

extern const struct sql_module scaling_modules[];

struct run {
	sqlite3 *db;
	struct efficiency sums; /* over its job steps; the ranks are those of the largest */
	struct span active;
	struct run_length length;
	char *programs; /* those that use MPI, as "air, ocean"; NULL if that is not known */
};

static const char *sql_of(const char *name)
{
	return module_named(scaling_modules, name)->sql;
}

static void add_up(struct run *run, const struct analysis *analysis)
{
	struct efficiency *sums = &run->sums;

	vector_for_each(row, &analysis->efficiency) {
		if (row->program)
			continue;
		sums->ranks = most(sums->ranks, row->ranks);
		sums->runtime_ns += row->runtime_ns;
		sums->mean_useful_ns += row->mean_useful_ns;
		sums->max_useful_ns += row->max_useful_ns;
		sums->ideal_ns += most(0, row->ideal_ns);
	}
	/* Totals know no iterations, and cannot be cut at MPI_Init. */
	if (analysis->model.has_totals) {
		run->active = ALL_TIME;
		return;
	}
	run->active = (struct span){INT64_MAX, INT64_MIN};
	vector_for_each(thread, &analysis->model.threads)
		if (thread->mpi_count)
			run->active = (struct span){least(run->active.start, thread->active.start),
						    most(run->active.end, thread->active.end)};
	run->length = run_length_of(&analysis->iterations);
}

static char *programs_of(sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db,
		"SELECT group_concat(program, ', ') FROM (SELECT DISTINCT program FROM processes "
		"WHERE world_size IS NOT NULL ORDER BY program)");

	return database_step(row) > 0 && *database_text(row, 0) ? copy_text(database_text(row, 0))
								: NULL;
}

static int measure(struct run *run, const char *report, const char *marker)
{
	struct analysis analysis;

	run->db = query_open(report);
	if (!run->db)
		return -1;

	int result = analysis_begin(&analysis, &(struct reading){.db = run->db},
				    &(struct filter){.iteration = marker});

	if (result == 0)
		add_up(run, &analysis);
	analysis_end(&analysis);
	run->programs = programs_of(run->db);
	if (result == 0 && run->sums.runtime_ns <= 0)
		return fail(
			"%s has no MPI calls, so its ranks cannot be compared; record it with -t mpi",
			report);
	return result ?: diff_warn_of_flaws(run->db) < 0 ? -1 : 0;
}

static int store(sqlite3 *target, const struct run *run, size_t number, const char *report,
		 bool by_iteration)
{
	const struct efficiency *sums = &run->sums;
	AUTO_FREE char *insert = format_text("INSERT INTO times VALUES (%zu, ?, ?, ?)", number);

	return database_run(
		       target,
		       "INSERT INTO runs VALUES (%lld, %Q, %lld, %lld, %lld, %lld, nullif(%lld, 0), %lld, %lld, %lld)",
		       (long long)number, report, (long long)sums->ranks,
		       (long long)sums->runtime_ns, (long long)sums->mean_useful_ns,
		       (long long)sums->max_useful_ns, (long long)sums->ideal_ns,
		       (long long)run->length.iterations,
		       (long long)(by_iteration ? run->length.iterations : 1),
		       (long long)(by_iteration ? run->length.loop_ns : sums->runtime_ns))
		       ?: stats_copy_rows(run->db, by_iteration ? run->length.span : run->active,
					  sql_of("times"), target, insert);
}

static int print_tables(sqlite3 *db, bool by_iteration, struct printer *printer)
{
	printer->with_units = true;
	printer->report = "runs";
	printer->title = by_iteration ? "Time for an iteration, since the runs differ in length"
				      : "Time from MPI_Init to MPI_Finalize";
	if (query_print(db, sql_of("runs"), printer) < 0)
		return -1;
	printer->report = "limits";
	printer->title =
		"What stops scaling: time on the mean rank, in the smallest and the largest run";
	printer->row_limit = TABLE_ROWS;
	return query_print(db, sql_of("limits"), printer) ?: printer_finish(printer);
}

static int compare(const struct run *runs, char *const reports[], size_t count,
		   struct printer *printer)
{
	bool by_iteration = false;
	bool all_have_loops = true;
	bool sizes_differ = false;
	sqlite3 *db = NULL;

	for (size_t index = 0; index < count; index++) {
		by_iteration |= run_lengths_differ(runs[0].length, runs[index].length);
		all_have_loops &= runs[index].length.iterations > 0;
		sizes_differ |= runs[index].sums.ranks != runs[0].sums.ranks;
	}
	if (!sizes_differ)
		return fail(
			"all these runs have %lld ranks; give runs of several sizes, or use `trace diff`",
			(long long)runs[0].sums.ranks);
	for (size_t index = 1; index < count; index++)
		if (runs[0].programs && runs[index].programs &&
		    strcmp(runs[0].programs, runs[index].programs) != 0)
			say("warning: %s ran %s, but %s ran %s, so a change may not come from the number of ranks",
			    reports[0], runs[0].programs, reports[index], runs[index].programs);
	by_iteration &= all_have_loops;
	sqlite3_open(":memory:", &db);

	int result = database_run(must_have(db), "%s", sql_of("tables"));

	for (size_t index = 0; result == 0 && index < count; index++)
		result = store(db, &runs[index], index, reports[index], by_iteration);
	result = result ?: print_tables(db, by_iteration, printer);
	sqlite3_close_v2(db);
	return result;
}

int scaling_print(char *const reports[], size_t count, const char *marker, struct printer *printer)
{
	AUTO_FREE struct run *runs = allocate(count, sizeof(*runs));
	int result = 0;

	for (size_t index = 0; result == 0 && index < count; index++)
		result = measure(&runs[index], reports[index], marker);
	result = result ?: compare(runs, reports, count, printer);
	for (size_t index = 0; index < count; index++) {
		sqlite3_close_v2(runs[index].db);
		free(runs[index].programs);
	}
	return result;
}
