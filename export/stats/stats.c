#include "export/stats/stats.h"

#include <string.h>

#include "export/query/connection.h"
#include "export/stats/totals.h"
#include "tracer/base/failure.h"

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

static int print_reports(sqlite3 *db, const report_list *reports, const struct selection *selection,
			 struct printer *printer)
{
	enum totals_rules rules = TOTALS_OWN;
	struct totals *totals = NULL;
	int result = 0;

	for (const struct sql_module *view = stats_views; result == 0 && view->name; view++)
		result = database_run(db, "%s", view->sql);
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
		printer->report = reports->count > 1 ? report->name : NULL;
		result = query_print(db, report->sql, printer);
		printer->title = NULL;
	}
	totals_free(totals);
	return result;
}

int stats_print(sqlite3 *db, const report_list *reports, const struct filter *filter,
		struct printer *printer)
{
	struct selection *selection = selection_new(db, filter);
	report_list defaults = {0};

	if (!selection)
		return -1;
	printer->with_units = true;
	if (!reports->count) {
		for (const struct sql_module *report = stats_reports; report->name; report++)
			if (report->flags & MODULE_DEFAULT)
				*vector_push(&defaults) = report;
		reports = &defaults;
		printer->skip_empty = true;
		printer->row_limit = DEFAULT_TABLE_ROWS;
	}

	int result = print_reports(db, reports, selection, printer);

	free(defaults.items);
	selection_free(selection);
	return result;
}
