#include "analysis/stats/stats.h"

#include <string.h>

#include "analysis/stats/iteration_totals.h"
#include "analysis/stats/nsys_totals.h"
#include "analysis/stats/path_totals.h"
#include "analysis/stats/totals.h"
#include "base/failure.h"
#include "base/files.h"
#include "base/words.h"
#include "model/connection.h"
#include "report/store/report.h"

enum {
	DEFAULT_TABLE_ROWS = 12,
};

struct time_unit {
	const char *heading;
	const char *names; /* that choose it */
	double ns;
	int decimals;
};

extern const struct sql_module stats_views[];

static int check_arguments(const struct sql_module *report, char *arguments)
{
	for (char *word; (word = strsep(&arguments, ":"));) {
		if (!(report->flags & MODULE_KERNELS))
			return fail("%s takes no argument; leave out `:%s`", report->name, word);
		if (strcmp(word, "base") != 0 && strcmp(word, "mangled") != 0 &&
		    strcmp(word, "nvtx-name") != 0)
			return fail("%s has no argument `%s`; choose base, mangled or nvtx-name",
				    report->name, word);
	}
	return 0;
}

static void add_report(struct stats_request *request, const struct sql_module *module,
		       const char *name)
{
	struct chosen_report *report = vector_push(&request->reports);

	report->module = module;
	snprintf(report->name, sizeof(report->name), "%s", name);
}

int stats_choose(struct stats_request *request, const char *names)
{
	AUTO_FREE char *copy = copy_text(names);

	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		AUTO_FREE char *whole = copy_text(name);
		char *arguments = name;
		const struct sql_module *report =
			module_named(stats_reports, strsep(&arguments, ":"));

		if (!report)
			return fail(
				"there is no report `%s`; `trace stats --help-reports` lists them",
				name);
		if (check_arguments(report, arguments) < 0)
			return -1;
		add_report(request, report, whole);
	}
	return 0;
}

int stats_choose_unit(struct stats_request *request, const char *name)
{
	static const struct time_unit units[] = {
		{"ns", " ns nsec nanoseconds ", 1, 1},
		{"us", " us usec microseconds ", 1e3, 3},
		{"ms", " ms msec milliseconds ", 1e6, 4},
		{"sec", " s sec seconds ", 1e9, 4},
	};
	AUTO_FREE char *word = format_text(" %s ", name);

	for (size_t index = 0; index < COUNT_OF(units); index++) {
		if (strstr(units[index].names, word)) {
			request->unit = index ? &units[index] : NULL;
			return 0;
		}
	}
	return fail("there is no unit `%s`; choose ns, us, ms or sec", name);
}

int stats_begin(struct selection *selection, sqlite3 *db, const struct filter *filter)
{
	if (selection_load(selection, db, filter) < 0)
		return -1;
	totals_offer(selection);
	path_totals_offer(selection);
	for (const struct sql_module *view = stats_views; view->name; view++)
		if (database_run(db, "%s", view->sql) < 0)
			return -1;
	return 0;
}

int stats_copy_rows(sqlite3 *source, struct span within, const char *query, sqlite3 *target,
		    const char *insert)
{
	AUTO_FINALIZE sqlite3_stmt *copy = database_prepare(target, "%s", insert);
	AUTO_FINALIZE sqlite3_stmt *row = NULL;
	AUTO_FREE char *time =
		format_text("%lld/%lld", (long long)most(0, within.start), (long long)within.end);
	struct selection selection;
	int result =
		stats_begin(&selection, source,
			    &(struct filter){.time = within.end == ALL_TIME.end ? NULL : time});

	if (!copy || (result == 0 && query_next(source, &query, &row) < 0))
		result = -1;
	while (result == 0 && (result = database_step(row)) > 0) {
		for (int column = 0; column < sqlite3_column_count(row); column++)
			sqlite3_bind_value(copy, column + 1, sqlite3_column_value(row, column));
		result = database_step(copy);
		sqlite3_reset(copy);
	}
	selection_free(&selection);
	return result;
}

/* The query, with each column "X (ns)" in the other unit. The caller frees it. */
static char *in_unit(sqlite3_stmt *query, const struct time_unit *unit)
{
	sqlite3_str *sql = sqlite3_str_new(NULL);
	AUTO_FREE char *inner = without_suffix(sqlite3_sql(query), ";");

	for (int column = 0; column < sqlite3_column_count(query); column++) {
		const char *name = sqlite3_column_name(query, column);
		AUTO_FREE char *stem = without_suffix(name, " (ns)");

		sqlite3_str_appendall(sql, column ? ", " : "SELECT ");
		if (has_suffix(name, " (ns)"))
			sqlite3_str_appendf(sql, "round(\"%w\" / %f, %d) AS \"%w (%w)\"", name,
					    unit->ns, unit->decimals, stem, unit->heading);
		else
			sqlite3_str_appendf(sql, "\"%w\"", name);
	}

	char *text = format_text("%s FROM (%s)", sqlite3_str_value(sql), inner);

	sqlite3_free(sqlite3_str_finish(sql));
	return text;
}

static int print_report(sqlite3 *db, const char *sql, const struct time_unit *unit,
			struct printer *printer)
{
	if (!unit)
		return query_print(db, sql, printer);
	for (;;) {
		AUTO_FINALIZE sqlite3_stmt *statement = NULL;
		int result = query_next(db, &sql, &statement);

		if (result <= 0)
			return result;

		AUTO_FREE char *query =
			sqlite3_column_count(statement) ? in_unit(statement, unit) : NULL;

		if (query_print(db, query ?: sqlite3_sql(statement), printer) < 0)
			return -1;
	}
}

static int write_report(sqlite3 *db, const struct chosen_report *report,
			const struct time_unit *unit, enum print_format format, const char *base)
{
	AUTO_FREE char *path =
		format_text("%s_%s.%s", base, report->name, format == PRINT_JSON ? "json" : "csv");

	for (char *colon = path + strlen(base); (colon = strchr(colon, ':'));)
		*colon = '_';

	struct printer printer = {.file = fopen(path, "we"),
				  .format = format == PRINT_JSON ? PRINT_JSON : PRINT_CSV};

	if (!printer.file)
		return fail("cannot write %s: %m; give --output another BASE", path);

	int result =
		print_report(db, report->module->sql, unit, &printer) ?: printer_finish(&printer);

	fclose(printer.file);
	if (result == 0)
		say("wrote %s", path);
	return result;
}

/* To files if there is a `base`. */
static int run_reports(sqlite3 *db, const struct stats_request *request, struct printer *printer,
		       const char *base)
{
	int result = 0;

	for (size_t index = 0; result == 0 && index < request->reports.count; index++) {
		const struct chosen_report *report = &request->reports.items[index];
		const struct sql_module *module = report->module;
		AUTO_FREE char *title = format_text("%s (%s)", module->summary, report->name);

		printer->title = title;
		printer->is_plain = module->flags & MODULE_PLAIN;
		printer->report = request->reports.count > 1 ? report->name : NULL;
		result = database_run(db, "UPDATE temp.current_report SET name = %Q", report->name);
		if (result == 0)
			result = base ? write_report(db, report, request->unit, printer->format,
						     base)
				      : print_report(db, module->sql, request->unit, printer);
		printer->title = printer->report = NULL;
	}
	return result;
}

static bool needs_events(const struct selection *selection, const struct sql_module *report)
{
	bool is_whole_run = selection->time.start <= 0 && selection->time.end >= ALL_TIME.end;

	return selection->uses_totals && !(report->flags & MODULE_SUMMED) &&
	       !(report->flags & MODULE_STACKS && is_whole_run);
}

static void tell_of_widened_time(const struct selection *selection)
{
	struct span time = selection->time;

	for (size_t process = 1; process < selection->model.processes.count; process++)
		time = (struct span){least(time.start, selection->processes[process].time.start),
				     most(time.end, selection->processes[process].time.end)};
	if (time.start < selection->time.start || time.end > selection->time.end)
		say("totals have only whole intervals, so these are from %s to %s",
		    words_duration(most(0, time.start)).text,
		    time.end < ALL_TIME.end ? words_duration(time.end).text : "the end");
}

/* For the reports that were asked for, and that the totals of --summary cannot give. */
static int check_totals(const struct selection *selection, const struct stats_request *request)
{
	AUTO_FREE char *share = model_share_with_events(&selection->model);

	vector_for_each(report, &request->reports) {
		AUTO_FREE char *what = format_text("the report `%s`", report->name);

		if (!needs_events(selection, report->module))
			continue;
		if (report->module->flags & MODULE_STACKS)
			return fail("%s has samples only for the whole run, or for a time in which "
				    "events were kept; the view `recorded_events` has those",
				    what);
		if (model_require_events(&selection->model, what) < 0)
			return -1;
		if (share)
			say("warning: %s needs events, which were kept for only %s", what, share);
	}
	if (selection->by_range && share)
		say("warning: choosing a range needs events, which were kept for only %s", share);
	tell_of_widened_time(selection);
	return 0;
}

static int run(sqlite3 *db, const struct stats_request *request, struct printer *printer,
	       const char *base)
{
	struct selection selection;
	struct stats_request defaults = {0};
	int result =
		stats_begin(&selection, db, &request->filter) ?: check_totals(&selection, request);
	struct nsys_totals *nsys_totals = result == 0 ? nsys_totals_offer(&selection) : NULL;

	for (const struct sql_module *report = stats_reports; report->name; report++)
		if (report->flags & MODULE_DEFAULT && !needs_events(&selection, report))
			add_report(&defaults, report, report->name);
	if (nsys_totals) {
		struct iteration_choice choice = {&selection, request->filter.iteration};

		iteration_totals_offer(&choice);
		result = run_reports(db, request->reports.count ? request : &defaults, printer,
				     base);
		nsys_totals_free(nsys_totals);
	}
	free(defaults.reports.items);
	selection_free(&selection);
	return result;
}

int stats_print(sqlite3 *db, const struct stats_request *request, struct printer *printer)
{
	printer->with_units = true;
	printer->skip_empty = !request->reports.count;
	printer->row_limit = request->reports.count ? 0 : DEFAULT_TABLE_ROWS;
	return run(db, request, printer, NULL);
}

int stats_write(sqlite3 *db, const struct stats_request *request, enum print_format format,
		const char *base)
{
	AUTO_FREE char *stem = without_suffix(sqlite3_db_filename(db, "main"), REPORT_SUFFIX);

	return run(db, request, &(struct printer){.format = format},
		   strcmp(base, ".") == 0 ? stem : base);
}
