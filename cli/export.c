/* trace export: writes a report in another tool's format. */
#include "base/failure.h"
#include "base/rank_list.h"
#include "base/words.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "export/formats.h"

static int take_type(void *request, const char *value)
{
	((struct export_request *)request)->type = value;
	return 0;
}

static int take_figure(void *request, const char *value)
{
	const struct figure_kind *kind = figure_kind_named(value);

	((struct export_request *)request)->figure = kind;
	return kind ? 0 : -1;
}

static int take_output(void *request, const char *value)
{
	((struct export_request *)request)->path = value;
	return 0;
}

static int take_force(void *request, const char *value)
{
	((struct export_request *)request)->overwrite = switch_is_on(value);
	return 0;
}

static int take_ranks(void *request, const char *value)
{
	((struct export_request *)request)->excerpt.ranks = value;
	return rank_list_is_valid(value) ? 0
					 : fail("`%s` is no list of ranks such as 0,8-15", value);
}

static int take_time(void *request, const char *value)
{
	struct excerpt *excerpt = &((struct export_request *)request)->excerpt;

	return words_parse_span(value, &excerpt->from, &excerpt->to);
}

static const struct option_row options[] = {
	{"type", 't', "TYPE", take_type,
	 "perfetto, otf2, json, csv, html, sqlite or svg (default: by PATH)"},
	{"figure", 0, "timeline|heat|matrix|iterations", take_figure,
	 "what an svg shows (default: timeline)"},
	{"output", 'o', "PATH", take_output,
	 "the file, or - for standard output; for otf2 a folder"},
	{"force-overwrite", 'f', NULL, take_force, "replace an earlier export"},
	{"ranks", 0, "LIST", take_ranks, "only these ranks, such as 0,8-15"},
	{"time", 0, "FROM/TO", take_time, "only what overlaps this time, such as 1.5s/2s or 10s/"},
};

static const struct command_syntax syntax = {
	.usage = "trace export REPORT --type TYPE -o PATH [OPTIONS]",
	.examples = "  trace export run --type perfetto -o run.pftrace --ranks 0-7\n"
		    "  trace export run -o overview.html\n"
		    "  trace export run --figure heat -o heat.svg",
	.options = options,
	.option_count = COUNT_OF(options),
};

int export_main(int argc, char *argv[])
{
	struct export_request request = {.excerpt = WHOLE_REPORT};
	int first = arguments_read(&syntax, argc, argv, &request);

	if (first >= 0 && (first != argc - 1 || !request.path))
		first = fail(
			"give one report and a path: `trace export REPORT --type TYPE -o PATH`");
	return first < 0 || export_report(argv[first], &request) < 0 ? command_failed() : 0;
}
