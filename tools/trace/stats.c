/* trace stats: prints summaries of a report. */
#include <string.h>

#include "export/query/connection.h"
#include "export/stats/stats.h"
#include "tools/trace/commands.h"
#include "tools/trace/reading.h"
#include "tracer/base/failure.h"

static const char help[] =
	"usage: trace stats REPORT [OPTIONS]\n"
	"\n"
	"  -r, --report NAME,...   which summaries to print; --help-reports lists them\n"
	"  -f, --format FORMAT     table, csv or json\n"
	"  --ranks LIST            only these ranks, such as 0,8-15\n"
	"  --program GLOB          only these programs\n"
	"  --time FROM/TO          only this time, such as 1.5s/2s or 10s/\n"
	"  --range NAME[@DOMAIN]   only what was begun within this NVTX range\n";

enum {
	OPTION_RANKS = 256,
	OPTION_PROGRAM,
	OPTION_TIME,
	OPTION_RANGE,
	OPTION_HELP_REPORTS,
};

static const struct option options[] = {
	{"report", required_argument, NULL, 'r'},
	{"format", required_argument, NULL, 'f'},
	{"ranks", required_argument, NULL, OPTION_RANKS},
	{"program", required_argument, NULL, OPTION_PROGRAM},
	{"time", required_argument, NULL, OPTION_TIME},
	{"range", required_argument, NULL, OPTION_RANGE},
	{"help", no_argument, NULL, 'h'},
	{"help-reports", no_argument, NULL, OPTION_HELP_REPORTS},
	{0},
};

struct request {
	report_list reports;
	struct filter filter;
	struct printer printer;
};

static void list_reports(void)
{
	for (const struct sql_module *report = stats_reports; report->name; report++)
		printf("%-24s%s%s\n", report->name, report->summary,
		       report->flags & MODULE_DEFAULT ? " (default)" : "");
}

/* Returns 1 if there is no more to do. */
static int take_option(struct request *request, int option)
{
	switch (option) {
	case 'r':
		return stats_choose(&request->reports, optarg);
	case 'f':
		return print_format_parse(optarg, &request->printer.format);
	case OPTION_RANKS:
		request->filter.ranks = optarg;
		return 0;
	case OPTION_PROGRAM:
		request->filter.program = optarg;
		return 0;
	case OPTION_TIME:
		request->filter.time = optarg;
		return 0;
	case OPTION_RANGE:
		request->filter.range = optarg;
		return 0;
	case 'h':
		fputs(help, stdout);
		return 1;
	case OPTION_HELP_REPORTS:
		list_reports();
		return 1;
	default:
		return -1;
	}
}

static int run(const char *name, struct request *request)
{
	sqlite3 *db = query_open(name);
	int result =
		db ? stats_print(db, &request->reports, &request->filter, &request->printer) : -1;

	sqlite3_close_v2(db);
	return result < 0 ? -1 : printer_finish(&request->printer);
}

int stats_main(int argc, char **argv)
{
	struct request request = {.printer.file = stdout};
	int result = 0;

	optind = 0;
	for (int option; result == 0 && (option = reading_option(argc, argv, options)) != -1;)
		result = take_option(&request, option);
	if (result == 0)
		result = reading_operands(argc, argv, 1, "REPORT");
	if (result == 0)
		result = run(argv[optind], &request);
	free(request.reports.items);
	return reading_status(result);
}
