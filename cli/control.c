/* `trace start`, `trace stop` and `trace snapshot`: orders for a job that is running. */
#include <inttypes.h>
#include <stdio.h>

#include "base/failure.h"
#include "base/files.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "report/merge/locate.h"
#include "report/merge/snapshot.h"
#include "report/store/run_folder.h"
#include "tracer/control/commander.h"

/* Within this, ranks count as having acted at one instant. */
#define SAME_INSTANT_NS (5 * NS_PER_MS)

static const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

static void warn_of_shortfalls(const struct commander *commander)
{
	const struct outcome *outcome = &commander->outcome;
	const text_list *silent = &commander->silent_hosts;

	if (silent->count)
		say("warning: %zu host%s did not answer, such as %s; a host that still runs will "
		    "act late",
		    silent->count, plural((int64_t)silent->count), silent->items[0]);
	if (outcome->silent_tasks)
		say("warning: %" PRId64 " task%s did not answer, and may act late",
		    outcome->silent_tasks, plural(outcome->silent_tasks));
	if (outcome->held_off)
		say("warning: %" PRId64 " rank%s cannot record now, because of --delay, "
		    "--duration, --max-size or a full disk",
		    outcome->held_off, plural(outcome->held_off));
	if (outcome->late_ns == UNKNOWN_LATENESS)
		say("warning: some ranks acted late, because their host answered late");
	else if (outcome->late_ns > SAME_INSTANT_NS)
		say("warning: some ranks acted up to %.0f ms late",
		    (double)outcome->late_ns / NS_PER_MS);
	if (commander->clock_groups > 1 && commander->hosts > 1 && outcome->acted)
		say("warning: no probes link the hosts' clocks, so the instant may differ among "
		    "them by the delay of the file system");
}

static void tell_of_switch(const struct commander *commander, const char *done, const char *state)
{
	const struct outcome *outcome = &commander->outcome;

	if (outcome->acted)
		printf("recording %s on %" PRId64 " rank%s on %d host%s\n", done, outcome->acted,
		       plural(outcome->acted), commander->hosts, plural(commander->hosts));
	if (outcome->had_no_need)
		printf("recording was already %s on %" PRId64 " rank%s\n", state,
		       outcome->had_no_need, plural(outcome->had_no_need));
	if (!outcome->acted && !outcome->had_no_need && !outcome->held_off)
		printf("no rank is running now; recording will be %s on those that start\n", state);
}

static int give_switch(int argc, char *argv[], const struct command_syntax *syntax,
		       enum order_action action)
{
	int first = arguments_read(syntax, argc, argv, NULL);
	struct commander commander;
	struct report_place place;

	if (first >= 0 && first != argc - 1)
		first = fail("give the NAME of one run, as in `trace %s report1`", argv[0]);
	if (first < 0 || report_locate(argv[first], &place) < 0)
		return command_failed();

	int status = commander_order(&commander, place.folder, argv[first], action) < 0
			     ? command_failed()
			     : 0;

	if (status == 0) {
		warn_of_shortfalls(&commander);
		tell_of_switch(&commander, action == ACTION_START ? "started" : "stopped",
			       action == ACTION_START ? "on" : "off");
	}
	commander_finish(&commander);
	report_place_free(&place);
	return status;
}

int start_main(int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage = "trace start NAME\n\n"
			 "Starts recording on all ranks of a running job, at one instant.",
		.examples = "  trace --start-later -o run srun ./model &\n"
			    "  trace start run; sleep 10; trace stop run",
	};

	return give_switch(argc, argv, &syntax, ACTION_START);
}

int stop_main(int argc, char *argv[])
{
	static const struct command_syntax syntax = {
		.usage = "trace stop NAME\n\n"
			 "Stops recording on all ranks of a running job, at one instant. The job "
			 "runs on.",
		.examples = "  trace start run; sleep 10; trace stop run",
	};

	return give_switch(argc, argv, &syntax, ACTION_STOP);
}

struct snapshot_options {
	char *output;
	bool overwrite;
};

static int take_output(void *options, const char *name)
{
	return parse_report_name(name, &((struct snapshot_options *)options)->output);
}

static int take_overwrite(void *options, const char *value)
{
	((struct snapshot_options *)options)->overwrite = switch_is_on(value);
	return 0;
}

static void keep_turn(void *commander)
{
	commander_keep_turn(commander);
}

/* Beside a run's folder, a report would be taken for that run's own. */
static int check_output(const struct snapshot_options *options)
{
	AUTO_FREE char *stem = without_suffix(options->output, REPORT_SUFFIX);
	AUTO_FREE char *folder = format_text("%s" RANKS_SUFFIX, stem);

	if (is_folder(folder))
		return fail("%s is the name of a run; give -o another name", stem);
	if (path_exists(options->output) && !options->overwrite)
		return fail("%s exists; give -o another name, or -f to overwrite it",
			    options->output);
	return 0;
}

static int take_snapshot(const char *name, const char *run_folder, const char *output)
{
	struct whole_snapshot snapshot = {0};
	struct commander commander;
	int result = commander_order(&commander, run_folder, name, ACTION_SNAPSHOT)
		?: snapshot_begin(&snapshot, run_folder, output)
		?: snapshot_copy(&snapshot, commander.order.number, keep_turn, &commander);
	int64_t ranks = commander.outcome.acted;

	if (result == 0)
		warn_of_shortfalls(&commander);
	commander_finish(&commander);
	result = result ?: snapshot_merge(&snapshot);
	snapshot_end(&snapshot);
	if (result == 0)
		printf("took a snapshot of %" PRId64 " running rank%s on %d host%s\n", ranks,
		       plural(ranks), commander.hosts, plural(commander.hosts));
	fflush(stdout);
	return result ?: announce_report(output);
}

int snapshot_main(int argc, char *argv[])
{
	static const struct option_row rows[] = {
		{"output", 'o', "OUT", take_output, "the report is OUT.sqlite"},
		{"force-overwrite", 'f', NULL, take_overwrite, "replace a file of that name"},
	};
	static const struct command_syntax syntax = {
		.usage =
			"trace snapshot NAME -o OUT\n\n"
			"Makes a report of what a running job has kept, up to one instant on all ranks.",
		.examples =
			"  trace --keep-last 1m -o run srun ./model &\n  trace snapshot run -o noon",
		.options = rows,
		.option_count = COUNT_OF(rows),
	};
	struct snapshot_options options = {0};
	struct report_place place = {0};
	int first = arguments_read(&syntax, argc, argv, &options);

	if (first >= 0 && (first != argc - 1 || !options.output))
		first = fail(
			"give the NAME of one run and -o, as in `trace snapshot report1 -o noon`");

	bool failed = first < 0 || report_locate(argv[first], &place) < 0 ||
		      check_output(&options) < 0 ||
		      take_snapshot(argv[first], place.folder, options.output) < 0;

	report_place_free(&place);
	free(options.output);
	return failed ? command_failed() : 0;
}
