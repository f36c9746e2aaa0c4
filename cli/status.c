/* `trace status`: shows where each rank is, while the job runs or hangs. */
#include "analysis/status/status.h"

#include "base/failure.h"
#include "base/memory.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "model/open.h"
#include "report/merge/snapshot.h"

struct request {
	struct printer printer;
	bool by_stack;
};

static int take_format(void *request, const char *name)
{
	return print_format_parse(name, &((struct request *)request)->printer.format);
}

static int take_stacks(void *request, const char *value)
{
	((struct request *)request)->by_stack = switch_is_on(value);
	return 0;
}

static const struct option_row rows[] = {
	{"format", 0, "table|csv|json", take_format, "default table"},
	{"stacks", 0, NULL, take_stacks, "group the ranks by their stacks, the odd ones first"},
};

static int print_status(const char *name, struct request *request)
{
	sqlite3 *db = model_adopt(snapshot_open(name));
	int result = db ? status_print(db, &request->printer, request->by_stack) : -1;

	sqlite3_close_v2(db);
	return result < 0 ? -1 : printer_finish(&request->printer);
}

int status_main(int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage = "trace status NAME\n\n"
			 "Shows which call and range each rank is in, and since when.",
		.examples = "  watch trace status report1\n  trace status report1 --stacks",
		.options = rows,
		.option_count = COUNT_OF(rows),
	};
	struct request request = {.printer = {.file = stdout, .with_units = true}};
	int first = arguments_read(&syntax, argc, argv, &request);

	if (first >= 0 && first != argc - 1)
		first = fail("give the NAME of one run, as in `trace status report1`");
	return first < 0 || print_status(argv[first], &request) < 0 ? command_failed() : 0;
}
