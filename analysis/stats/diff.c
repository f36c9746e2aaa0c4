#include "analysis/stats/diff.h"

#include "analysis/iterations/series.h"
#include "analysis/stats/stats.h"
#include "base/failure.h"
#include "base/words.h"
#include "model/connection.h"

enum {
	TABLE_ROWS = 25,
	/* Recorded parts are alike if their starts and lengths differ by 1/20 of a length at most.
	 */
	ALIKE_RATIO = 20,
};

extern const struct sql_module stats_diff[];

static const char *sql_of(const char *name)
{
	return module_named(stats_diff, name)->sql;
}

/* The part of a run that was recorded, by the rank that has the most of it. */
struct coverage {
	int64_t recorded_ns;
	int64_t life_ns;
	struct span extent;
	bool is_partial;
	bool ends_suddenly;
};

static struct coverage coverage_of(const struct model *model)
{
	struct coverage best = {0};

	vector_for_each(rank, &model->ranks) {
		const span_set *recorded = rank->summed.count ? &rank->summed : &rank->recorded;
		int64_t ns = span_set_ns(recorded, ALL_TIME);

		/* A script that only launches has no say. */
		if (!rank->main_thread && model->threads.count > 1)
			continue;
		best.life_ns = most(best.life_ns, span_ns(rank->life));
		if (ns > best.recorded_ns) {
			best.recorded_ns = ns;
			best.extent = (struct span){recorded->items->start,
						    recorded->items[recorded->count - 1].end};
		}
	}
	vector_for_each(process, &model->processes) {
		best.is_partial |= span_set_ns(process_counted_time(process), ALL_TIME) <
				   span_ns(process->life);
		best.ends_suddenly |= process->has_world && process->ends_suddenly;
	}
	return best;
}

static bool is_whole(struct coverage coverage)
{
	return !coverage.is_partial && !coverage.ends_suddenly;
}

static char *coverage_words(sqlite3 *db, struct coverage coverage)
{
	const char *file = sqlite3_db_filename(db, "main");

	if (!coverage.is_partial)
		return format_text("%s has all of its %s", file,
				   words_duration(coverage.life_ns).text);
	return format_text("%s has %s of %s, between %s and %s", file,
			   words_duration(coverage.recorded_ns).text,
			   words_duration(coverage.life_ns).text,
			   words_duration(coverage.extent.start).text,
			   words_duration(coverage.extent.end).text);
}

static void check_coverage(sqlite3 *const runs[2], const struct coverage parts[2])
{
	if (!parts[0].is_partial && !parts[1].is_partial)
		return;

	AUTO_FREE char *before = coverage_words(runs[0], parts[0]);
	AUTO_FREE char *after = coverage_words(runs[1], parts[1]);
	int64_t slack_ns = most(parts[0].recorded_ns, parts[1].recorded_ns) / ALIKE_RATIO;
	bool are_alike = parts[0].is_partial == parts[1].is_partial &&
			 llabs(parts[0].recorded_ns - parts[1].recorded_ns) <= slack_ns &&
			 llabs(parts[0].extent.start - parts[1].extent.start) <= slack_ns;

	say("warning: %s: %s, and %s",
	    are_alike
		    ? "only the recorded part of each run is compared"
		    : "the runs cover different parts, so a change may come from what was recorded",
	    before, after);
}

/* What is known of a run before its times are read. */
static int survey(sqlite3 *db, const char *marker, struct coverage *coverage,
		  struct run_length *length)
{
	struct model model;
	struct iterations iterations;
	int result = iterations_load(&iterations, &model, db, marker);

	if (result == 0) {
		*coverage = coverage_of(&model);
		*length = model.has_totals ? (struct run_length){0} : run_length_of(&iterations);
	}
	iterations_free(&iterations);
	model_free(&model);
	return result;
}

/* Fills the table `times` of `target`. Runs of different lengths give the times of their main
 * loops, scaled to the shorter one's iterations. */
static int gather(sqlite3 *const runs[2], const char *marker, sqlite3 *target,
		  struct printer *printer)
{
	struct coverage parts[2] = {0};
	struct run_length lengths[2] = {0};

	if (survey(runs[0], marker, &parts[0], &lengths[0]) < 0 ||
	    survey(runs[1], marker, &parts[1], &lengths[1]) < 0)
		return -1;

	/* The length of a window says nothing of the run's, and a hang lies outside the loop. */
	bool by_iteration = is_whole(parts[0]) && is_whole(parts[1]) &&
			    run_lengths_differ(lengths[0], lengths[1]);
	long long fewer = by_iteration ? least(lengths[0].iterations, lengths[1].iterations) : 1;
	int result = database_run(target, "INSERT INTO scale VALUES (%lld)", fewer);

	for (int run = 0; result == 0 && run < 2; run++) {
		AUTO_FREE char *insert =
			by_iteration
				? format_text(
					  "INSERT INTO times SELECT %d, ?, ?, ?, ? * f, CAST(? * f AS INTEGER) FROM (SELECT 1.0 * %lld / %lld AS f)",
					  run, fewer, (long long)lengths[run].iterations)
				: format_text("INSERT INTO times VALUES (%d, ?, ?, ?, ?, ?)", run);

		result = stats_copy_rows(runs[run], by_iteration ? lengths[run].span : ALL_TIME,
					 sql_of("times"), target, insert);
	}
	if (by_iteration) {
		say("the runs have %lld and %lld iterations, so their times for one are compared",
		    (long long)lengths[0].iterations, (long long)lengths[1].iterations);
		printer->title = "Time for an iteration, on the rank that spent most in each";
	} else {
		check_coverage(runs, parts);
	}
	return result;
}

static int judge(sqlite3 *db, double limit_percent)
{
	AUTO_FINALIZE sqlite3_stmt *worst = database_prepare(db, "%s", sql_of("verdict"));

	if (worst)
		sqlite3_bind_double(worst, 1, limit_percent);

	int result = database_step(worst);

	if (result > 0)
		say("%s went from %s to %s, which is over the limit of %g%%",
		    database_text(worst, 0), words_duration(sqlite3_column_int64(worst, 1)).text,
		    words_duration(sqlite3_column_int64(worst, 2)).text, limit_percent);
	return result;
}

static int check_events(sqlite3 *db)
{
	int64_t has_events;

	if (database_integer(
		    db, &has_events,
		    "SELECT 1 FROM raw_events UNION ALL SELECT 1 FROM raw_totals LIMIT 1") < 0)
		return -1;
	if (!has_events)
		say("warning: %s has no events, so only the runs' lengths are compared",
		    sqlite3_db_filename(db, "main"));
	return 0;
}

int diff_warn_of_flaws(sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *flaw = database_prepare(db, "%s", sql_of("flaws"));
	int result = check_events(db) < 0 ? -1 : database_step(flaw);

	if (result <= 0)
		return result;

	bool is_cut_short = sqlite3_column_int(flaw, 0);

	say("warning: %s %s, so its times may be too low: %s", sqlite3_db_filename(db, "main"),
	    is_cut_short ? "was cut short" : "lacks events", database_text(flaw, 1));
	return is_cut_short;
}

int diff_print(sqlite3 *before, sqlite3 *after, double limit_percent, const char *marker,
	       struct printer *printer)
{
	sqlite3 *db = NULL;

	printer->with_units = true;
	printer->row_limit = TABLE_ROWS;
	printer->title = "Time on the rank that spent most in each";
	sqlite3_open(":memory:", &db);

	int is_cut_short = diff_warn_of_flaws(before) < 0 ? -1 : diff_warn_of_flaws(after);
	bool has_failed =
		is_cut_short < 0 || database_run(must_have(db), "%s", sql_of("tables")) < 0 ||
		gather((sqlite3 *[]){before, after}, marker, db, printer) < 0 ||
		query_print(db, sql_of("changes"), printer) < 0 || printer_finish(printer) < 0;

	int result = has_failed ? -1 : limit_percent < 0 ? 0 : judge(db, limit_percent);

	if (result == 0 && limit_percent >= 0 && is_cut_short) {
		say("a run that was cut short cannot pass --fail-over; run it again to its end");
		result = 1;
	}
	sqlite3_close_v2(db);
	return result;
}
