/* `trace diff`: shows what got slower from one run to another. */
#include "analysis/stats/diff.h"

#include "base/failure.h"
#include "base/memory.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "model/connection.h"

enum {
	EXIT_SLOWER = 1,
};

struct request {
	struct printer printer;
	double limit_percent;
	const char *iteration;
};

static int take_format(void *context, const char *name)
{
	return print_format_parse(name, &((struct request *)context)->printer.format);
}

static int take_limit(void *context, const char *text)
{
	return parse_percent(text, &((struct request *)context)->limit_percent);
}

static int take_iteration(void *context, const char *marker)
{
	((struct request *)context)->iteration = marker;
	return 0;
}

static const struct option_row rows[] = {
	{"fail-over", 0, "PERCENT", take_limit, "exit with 1 if slower by more, or cut short"},
	ITERATION_OPTION(take_iteration),
	{"format", 'f', "table|csv|json", take_format, "default table"},
};

static int compare(char *const names[], struct request *request)
{
	sqlite3 *before = query_open(names[0]);
	sqlite3 *after = before ? query_open(names[1]) : NULL;
	int result = after ? diff_print(before, after, request->limit_percent, request->iteration,
					&request->printer)
			   : -1;

	sqlite3_close_v2(before);
	sqlite3_close_v2(after);
	return result;
}

int diff_main(int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage =
			"trace diff BEFORE AFTER [OPTIONS]\n\n"
			"Compares the time of two runs, and of each range, kernel and call in them.",
		.examples = "  trace diff baseline report1 --fail-over 10",
		.options = rows,
		.option_count = COUNT_OF(rows),
	};
	struct request request = {.printer.file = stdout, .limit_percent = DIFF_NO_LIMIT};
	int result = arguments_read(&syntax, argc, argv, &request);

	if (result >= 0 && result != argc - 2)
		result = fail("give two reports, as in `trace diff baseline report1`");
	if (result >= 0)
		result = compare(argv + result, &request);
	if (result < 0)
		return command_failed();
	return result ? EXIT_SLOWER : 0;
}
