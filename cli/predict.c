/* `trace predict`: says how long a run would take after a change. */
#include <math.h>
#include <string.h>

#include "analysis/predict/prediction.h"
#include "base/failure.h"
#include "base/files.h"
#include "base/progress.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "model/printer.h"

/* A factor below this is more likely a slip than a question. */
#define MIN_FACTOR 1e-6

struct request {
	struct wishes wishes;
	bool wants_json;
};

static struct wishes *wishes_of(void *context)
{
	return &((struct request *)context)->wishes;
}

static int take_speed_up(void *context, const char *text)
{
	speed_up_list *list = &wishes_of(context)->speed_ups;
	const char *sign = strrchr(text, '=');
	char *end = NULL;
	double factor = sign ? strtod(sign + 1, &end) : 0;

	if (!sign || sign == text || end[*end == 'x'] || !(factor >= MIN_FACTOR))
		return fail("write NAME=FACTOR, with a factor above 0, as in solve=2; not `%s`",
			    text);
	*vector_push(list) =
		(struct speed_up){must_have(strndup(text, (size_t)(sign - text))), factor};
	for (size_t index = 0; index + 1 < list->count; index++)
		if (strcmp(list->items[index].name, list->items[list->count - 1].name) == 0)
			return fail("`%s` is named twice", list->items[index].name);
	return 0;
}

static int take_balance(void *context, const char *value)
{
	wishes_of(context)->wants_balance = switch_is_on(value);
	return 0;
}

static int take_latency(void *context, const char *text)
{
	struct network *network = &wishes_of(context)->network;

	network->has_latency = true;
	/* Elsewhere a bare number is seconds, which nobody would mean here. */
	if (parse_duration(text, &network->latency_ns) < 0 ||
	    (network->latency_ns && !has_suffix(text, "s")))
		return fail("'%s' is no latency; write one with its unit, such as 2us", text);
	return 0;
}

static int take_bandwidth(void *context, const char *text)
{
	double bytes_per_s;

	if (parse_rate(text, &bytes_per_s) < 0)
		return -1;
	wishes_of(context)->network.bytes_per_ns = bytes_per_s / 1e9;
	return 0;
}

static int take_split(void *context, const char *text)
{
	if (wishes_of(context)->split)
		return fail("give it once, with commas, as in ocean=12,atmosphere=20");
	wishes_of(context)->split = text;
	return 0;
}

static int take_best_split(void *context, const char *value)
{
	wishes_of(context)->wants_best_split = switch_is_on(value);
	return 0;
}

static int take_other_run(void *context, const char *report)
{
	*vector_push(&wishes_of(context)->other_runs) = report;
	return 0;
}

static int take_format(void *context, const char *name)
{
	return parse_text_or_json(name, &((struct request *)context)->wants_json);
}

static const struct option_row rows[] = {
	{"speed-up", 0, "NAME=FACTOR", take_speed_up,
	 "a function, range, kernel or call is so many times as fast"},
	{"balance", 0, NULL, take_balance, "each program's ranks have equal work"},
	{"latency", 0, "TIME", take_latency, "of the network, such as 2us"},
	{"bandwidth", 0, "RATE", take_bandwidth, "of the network, such as 12GB/s or 100Gbit/s"},
	{"split", 0, "PROGRAM=N,...", take_split, "these programs have so many ranks"},
	{"best-split", 0, NULL, take_best_split, "find the best split of the same ranks"},
	{"with", 0, "REPORT", take_other_run, "a run with another split, to measure the scaling"},
	{"format", 'f', "text|json", take_format, "default text"},
};

static int predict(const char *report, const struct request *request)
{
	const struct wishes *wishes = &request->wishes;
	struct prediction prediction;

	if (wishes->split && wishes->wants_best_split)
		return fail("give --split or --best-split, not both");
	if (wishes->other_runs.count && !wishes->split && !wishes->wants_best_split)
		return fail("--with is of use only with --split or --best-split");
	progress_step("replaying", 0);

	int result = prediction_make(&prediction, report, wishes);

	progress_end();
	if (result == 0 && request->wants_json)
		prediction_print_json(stdout, &prediction);
	else if (result == 0)
		prediction_print_text(stdout, &prediction);
	prediction_free(&prediction);
	return result ?: printer_finish(&(struct printer){.file = stdout});
}

int predict_main(int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage = "trace predict REPORT [OPTIONS]\n\n"
			 "Says how long the run would take after a change, by replaying it.",
		.examples = "  trace predict report1 --speed-up solve=2 --balance\n"
			    "  trace predict report1 --best-split --with report2",
		.options = rows,
		.option_count = COUNT_OF(rows),
	};
	struct request request = {0};
	int result = arguments_read(&syntax, argc, argv, &request);

	if (result >= 0 && result != argc - 1)
		result = fail("give one REPORT, as in `trace predict report1 --balance`");
	if (result >= 0)
		result = predict(argv[result], &request);
	vector_for_each(speed_up, &request.wishes.speed_ups)
		free(speed_up->name);
	free(request.wishes.speed_ups.items);
	free(request.wishes.other_runs.items);
	return result < 0 ? command_failed() : 0;
}
