#include "export/stats/stats.h"

#include <string.h>

#include "export/query/connection.h"
#include "export/stats/totals.h"
#include "tracer/base/failure.h"
#include "tracer/base/files.h"
#include "tracer/report/report.h"

enum {
	DEFAULT_TABLE_ROWS = 12,
};

extern const struct sql_module stats_views[];

int stats_choose(report_list *reports, const char *names)
{
	AUTO_FREE char *copy = copy_text(names);

	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		const struct sql_module *report = module_named(stats_reports, name);

		if (!report)
			return fail(
				"there is no report `%s`; `trace stats --help-reports` lists them",
				name);
		*vector_push(reports) = report;
	}
	return 0;
}

int stats_make_views(sqlite3 *db)
{
	for (const struct sql_module *view = stats_views; view->name; view++)
		if (database_run(db, "%s", view->sql) < 0)
			return -1;
	return 0;
}

static int write_report(sqlite3 *db, const struct sql_module *report, enum print_format format,
			const char *base)
{
	AUTO_FREE char *path =
		format_text("%s_%s.%s", base, report->name, format == PRINT_JSON ? "json" : "csv");
	struct printer printer = {.file = fopen(path, "we"),
				  .format = format == PRINT_JSON ? PRINT_JSON : PRINT_CSV};

	if (!printer.file)
		return fail("cannot write %s: %m; give --output another BASE", path);

	int result = query_print(db, report->sql, &printer) ?: printer_finish(&printer);

	fclose(printer.file);
	if (result == 0)
		say("wrote %s", path);
	return result;
}

/* To files if there is a `base`. */
static int run_reports(sqlite3 *db, const report_list *reports, const struct selection *selection,
		       struct printer *printer, const char *base)
{
	enum totals_rules rules = TOTALS_OWN;
	struct totals *totals = NULL;
	int result = stats_make_views(db);

	for (size_t index = 0; result == 0 && index < reports->count; index++) {
		const struct sql_module *report = reports->items[index];
		enum totals_rules wanted = report->flags & MODULE_NSYS ? TOTALS_NSYS : TOTALS_OWN;
		AUTO_FREE char *title = format_text("%s (%s)", report->summary, report->name);

		if (strstr(report->sql, "totals") && (!totals || rules != wanted)) {
			totals_free(totals);
			rules = wanted;
			totals = totals_new(db, selection, rules);
			if (!totals)
				return -1;
		}
		printer->title = title;
		printer->is_plain = report->flags & MODULE_PLAIN;
		printer->report = reports->count > 1 ? report->name : NULL;
		result = base ? write_report(db, report, printer->format, base)
			      : query_print(db, report->sql, printer);
		printer->title = NULL;
	}
	totals_free(totals);
	return result;
}

static int run(sqlite3 *db, const report_list *reports, const struct filter *filter,
	       struct printer *printer, const char *base)
{
	struct selection *selection = selection_new(db, filter);
	report_list defaults = {0};

	if (!selection)
		return -1;
	for (const struct sql_module *report = stats_reports; report->name; report++)
		if (report->flags & MODULE_DEFAULT)
			*vector_push(&defaults) = report;

	int result =
		run_reports(db, reports->count ? reports : &defaults, selection, printer, base);

	free(defaults.items);
	selection_free(selection);
	return result;
}

int stats_print(sqlite3 *db, const report_list *reports, const struct filter *filter,
		struct printer *printer)
{
	printer->with_units = true;
	printer->skip_empty = !reports->count;
	printer->row_limit = reports->count ? 0 : DEFAULT_TABLE_ROWS;
	return run(db, reports, filter, printer, NULL);
}

int stats_write(sqlite3 *db, const report_list *reports, const struct filter *filter,
		enum print_format format, const char *base)
{
	AUTO_FREE char *stem = without_suffix(sqlite3_db_filename(db, "main"), REPORT_SUFFIX);

	return run(db, reports, filter, &(struct printer){.format = format},
		   strcmp(base, ".") == 0 ? stem : base);
}
