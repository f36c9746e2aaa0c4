/* `trace stats`: prints summaries of a report. */
#include "analysis/stats/stats.h"

#include <string.h>

#include "base/failure.h"
#include "base/files.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "model/connection.h"

struct request {
	struct stats_request stats;
	struct printer printer;
	const char *output;
	bool wants_list;
};

static struct filter *filter_of(void *context)
{
	return &((struct request *)context)->stats.filter;
}

static int take_reports(void *context, const char *names)
{
	return stats_choose(&((struct request *)context)->stats, names);
}

static int take_format(void *context, const char *name)
{
	/* nsys's word for it. */
	if (strcmp(name, "column") == 0)
		name = "table";
	return print_format_parse(name, &((struct request *)context)->printer.format);
}

static int take_unit(void *context, const char *name)
{
	return stats_choose_unit(&((struct request *)context)->stats, name);
}

static int take_output(void *context, const char *base)
{
	if (*base == '@' || !*base)
		return fail("'%s' names no file; give a BASE, or pipe the output yourself", base);
	((struct request *)context)->output = strcmp(base, "-") == 0 ? NULL : base;
	return 0;
}

static int take_ranks(void *context, const char *list)
{
	filter_of(context)->ranks = list;
	return 0;
}

static int take_program(void *context, const char *glob)
{
	filter_of(context)->program = glob;
	return 0;
}

static int take_range(void *context, const char *name)
{
	filter_of(context)->range = name;
	return 0;
}

static int take_time(void *context, const char *text)
{
	filter_of(context)->time = text;
	return 0;
}

static int take_list(void *context, const char *value)
{
	((struct request *)context)->wants_list = switch_is_on(value);
	return 0;
}

static int take_nothing(void *context, const char *value)
{
	(void)context;
	(void)value;
	return 0;
}

static int take_iteration(void *context, const char *marker)
{
	filter_of(context)->iteration = marker;
	return 0;
}

static const struct option_row rows[] = {
	{"report", 'r', "NAME,...", take_reports, "which summaries to print"},
	{"help-reports", 0, NULL, take_list, "list them"},
	{"format", 'f', "table|csv|json", take_format, "default table"},
	{"output", 'o', "BASE", take_output, "write each to BASE_NAME.csv; . is the report's name"},
	{"ranks", 0, "LIST", take_ranks, "only these ranks, such as 0,8-15"},
	{"program", 0, "GLOB", take_program, "only these programs"},
	{"time", 0, "FROM/TO", take_time, "only this time, such as 1.5s/2s or 10s/"},
	{"range", 0, "NAME[@DOMAIN]", take_range, "only what was begun within this NVTX range"},
	ITERATION_OPTION(take_iteration),
	{"timeunit", 0, "ns|us|ms|sec", take_unit, "for the reports that have nsys's names"},
	/* nsys's. A report needs no export, and nothing is printed but the rows. */
	{"filter-time", 0, "FROM/TO", take_time, NULL},
	{"filter-nvtx", 0, "NAME[@DOMAIN]", take_range, NULL},
	{"quiet", 'q', NULL, take_nothing, NULL},
	{"force-export", 0, NULL, take_nothing, NULL},
	{"force-overwrite", 0, NULL, take_nothing, NULL},
};

static int list_reports(void)
{
	for (const struct sql_module *report = stats_reports; report->name; report++)
		printf("%-24s%s%s\n", report->name, report->summary,
		       report->flags & MODULE_DEFAULT ? " (default)" : "");
	return 0;
}

static int run(const char *name, struct request *request)
{
	/* As `trace -o` takes it, so that a script for nsys finds the report again. */
	AUTO_FREE char *stem = without_suffix(name, ".nsys-rep");
	sqlite3 *db = query_open(stem);
	int result = -1;

	if (db && request->output)
		result = stats_write(db, &request->stats, request->printer.format, request->output);
	else if (db)
		result = stats_print(db, &request->stats, &request->printer)
				 ?: printer_finish(&request->printer);
	sqlite3_close_v2(db);
	return result;
}

int stats_main(int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage = "trace stats REPORT [OPTIONS]",
		.examples =
			"  trace stats report1\n"
			"  trace stats report1 --report calls,messages --program ocean --time 10s/",
		.options = rows,
		.option_count = COUNT_OF(rows),
	};
	struct request request = {.printer.file = stdout};
	int result = arguments_read(&syntax, argc, argv, &request);

	if (result >= 0 && request.wants_list)
		result = list_reports();
	else if (result >= 0 && result != argc - 1)
		result = fail("give one REPORT, as in `trace stats report1`");
	else if (result >= 0)
		result = run(argv[result], &request);
	free(request.stats.reports.items);
	return result < 0 ? command_failed() : 0;
}
