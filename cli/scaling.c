/* `trace scaling`: compares runs of several sizes. */
#include "analysis/scaling/scaling.h"

#include "base/failure.h"
#include "base/memory.h"
#include "cli/arguments.h"
#include "cli/commands.h"

struct request {
	struct printer printer;
	const char *iteration;
};

static int take_format(void *context, const char *name)
{
	return print_format_parse(name, &((struct request *)context)->printer.format);
}

static int take_iteration(void *context, const char *marker)
{
	((struct request *)context)->iteration = marker;
	return 0;
}

static const struct option_row rows[] = {
	{"format", 'f', "table|csv|json", take_format, "default table"},
	ITERATION_OPTION(take_iteration),
};

int scaling_main(int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage =
			"trace scaling REPORT REPORT... [OPTIONS]\n\n"
			"Gives the speed-up of runs on more ranks, and the functions and calls that limit it.",
		.examples = "  trace scaling ranks16 ranks32 ranks64",
		.options = rows,
		.option_count = COUNT_OF(rows),
	};
	struct request request = {.printer.file = stdout};
	int result = arguments_read(&syntax, argc, argv, &request);

	if (result >= 0 && result > argc - 2)
		result = fail("give two reports or more, as in `trace scaling ranks16 ranks32`");
	if (result >= 0)
		result = scaling_print(argv + result, (size_t)(argc - result), request.iteration,
				       &request.printer);
	return result < 0 ? command_failed() : 0;
}
