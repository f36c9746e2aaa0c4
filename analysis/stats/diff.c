#include "analysis/stats/diff.h"

#include "analysis/stats/stats.h"
#include "analysis/stats/totals.h"
#include "base/failure.h"
#include "base/words.h"
#include "model/connection.h"

enum {
	TABLE_ROWS = 25,
};

extern const struct sql_module stats_diff[];

static const char *sql_of(const char *name)
{
	return module_named(stats_diff, name)->sql;
}

/* Adds the times of the run in `source` to the table `times` of `target`. */
static int gather(sqlite3 *source, sqlite3 *target, bool is_after)
{
	struct selection *selection = selection_new(source, &(struct filter){0});
	struct totals *totals = selection ? totals_new(source, selection, TOTALS_OWN) : NULL;
	sqlite3_stmt *row = totals && stats_make_views(source) == 0
				    ? database_prepare(source, "%s", sql_of("times"))
				    : NULL;
	sqlite3_stmt *insert =
		row ? database_prepare(target, "INSERT INTO times VALUES (%d, ?, ?, ?, ?)",
				       is_after)
		    : NULL;
	int result = insert ? 0 : -1;

	while (result == 0 && (result = database_step(row)) > 0) {
		for (int column = 0; column < sqlite3_column_count(row); column++)
			sqlite3_bind_value(insert, column + 1, sqlite3_column_value(row, column));
		result = database_step(insert);
		sqlite3_reset(insert);
	}
	sqlite3_finalize(insert);
	sqlite3_finalize(row);
	totals_free(totals);
	selection_free(selection);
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

	if (database_integer(db, &has_events, "SELECT 1 FROM _events LIMIT 1") < 0)
		return -1;
	if (!has_events)
		say("warning: %s has no events, so only the runs' lengths are compared",
		    sqlite3_db_filename(db, "main"));
	return 0;
}

/* Warns of what the run lacks. Returns 1 if it was cut short; else 0, or -1. */
static int check_wholeness(sqlite3 *db)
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

int diff_print(sqlite3 *before, sqlite3 *after, double limit_percent, struct printer *printer)
{
	sqlite3 *db = NULL;

	printer->with_units = true;
	printer->row_limit = TABLE_ROWS;
	printer->title = "Time on the rank that spent most in each";
	sqlite3_open(":memory:", &db);

	int is_cut_short = check_wholeness(before) < 0 ? -1 : check_wholeness(after);
	bool has_failed =
		is_cut_short < 0 || database_run(must_have(db), "%s", sql_of("tables")) < 0 ||
		gather(before, db, false) < 0 || gather(after, db, true) < 0 ||
		query_print(db, sql_of("changes"), printer) < 0 || printer_finish(printer) < 0;
	int result = has_failed ? -1 : limit_percent < 0 ? 0 : judge(db, limit_percent);

	if (result == 0 && limit_percent >= 0 && is_cut_short) {
		say("a run that was cut short cannot pass --fail-over; run it again to its end");
		result = 1;
	}
	sqlite3_close_v2(db);
	return result;
}
