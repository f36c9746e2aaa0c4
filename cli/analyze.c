/* `trace analyze`: says why a job was slow, or why it hung. */
#include <string.h>

#include "analysis/summary.h"
#include "base/failure.h"
#include "base/progress.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "model/connection.h"
#include "tracer/launchers/launcher.h"

struct request {
	bool wants_json;
	double threshold_percent;
	struct filter filter;
	struct reading reading;
};

static int take_format(void *context, const char *name)
{
	return parse_text_or_json(name, &((struct request *)context)->wants_json);
}

static int take_threshold(void *context, const char *text)
{
	return parse_percent(text, &((struct request *)context)->threshold_percent);
}

static int take_memory(void *context, const char *text)
{
	return parse_size(text, &((struct request *)context)->reading.memory_bytes);
}

static int take_time(void *context, const char *text)
{
	struct filter *filter = &((struct request *)context)->filter;

	filter->time = text;
	return filter_time(filter, &(struct span){0});
}

static int take_ranks(void *context, const char *list)
{
	((struct request *)context)->filter.ranks = list;
	return 0;
}

static int take_program(void *context, const char *glob)
{
	((struct request *)context)->filter.program = glob;
	return 0;
}

static int take_iteration(void *context, const char *marker)
{
	((struct request *)context)->filter.iteration = marker;
	return 0;
}

static const struct option_row rows[] = {
	{"format", 'f', "text|json", take_format, "default text"},
	{"threshold", 0, "PERCENT", take_threshold,
	 "of its ranks' time, that a finding must cost (default 5)"},
	{"time", 0, "FROM/TO", take_time, "only this time, such as 1.5s/2s or 10s/"},
	{"ranks", 0, "LIST", take_ranks, "only what these ranks caused or lost, such as 0,8-15"},
	{"program", 0, "GLOB", take_program, "the same for the ranks of these programs"},
	ITERATION_OPTION(take_iteration),
	{"memory", 0, "SIZE", take_memory,
	 "a run that needs more is kept in TMPDIR (default 768M)"},
};

static int lead(struct request *request)
{
	struct reading *reading = &request->reading;
	struct analysis analysis;

	reading->db = query_open(reading->report);
	if (!reading->db)
		return -1;
	progress_step("analysing", 0);

	int result = analysis_begin(&analysis, reading, &request->filter)
			     ?: analysis_find(&analysis, request->threshold_percent);

	progress_end();
	if (result == 0 && request->wants_json)
		summary_print_json(stdout, &analysis);
	else if (result == 0)
		summary_print_text(stdout, &analysis, reading->report);
	analysis_end(&analysis);
	return result ?: printer_finish(&(struct printer){.file = stdout});
}

static int analyze(const char *report, struct request *request)
{
	struct task_identity task = {0};
	struct pool_members job = {0};

	if (launcher_identify_task(NULL, &task) && !task.launch_may_recur)
		job = (struct pool_members){.launch = task.launch, .tasks = task.task_count};
	request->reading.report = report;

	int result = reading_gather(&request->reading, job, task.rank);

	if (result > 0)
		result = lead(request);
	reading_dismiss(&request->reading);
	sqlite3_close_v2(request->reading.db);
	return result;
}

int analyze_main(int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage = "trace analyze REPORT [OPTIONS]\n\n"
			 "Lists hangs, errors and the costliest waits, each with its cause.",
		.examples = "  trace analyze report1\n  srun -n 16 trace analyze report1",
		.options = rows,
		.option_count = COUNT_OF(rows),
	};
	struct request request = {.threshold_percent = DEFAULT_THRESHOLD_PERCENT};
	int first = arguments_read(&syntax, argc, argv, &request);

	if (first >= 0 && first != argc - 1)
		first = fail("give one REPORT, as in `trace analyze report1`");
	return first < 0 || analyze(argv[first], &request) < 0 ? command_failed() : 0;
}
