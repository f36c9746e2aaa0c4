/* Picks the subcommand. A first word that names none begins the command to trace. */
#include <stdio.h>
#include <string.h>

#include "base/failure.h"
#include "base/memory.h"
#include "base/stack.h"
#include "cli/commands.h"
#include "common/executable.h"
#include "report/merge/locate.h"
#include "report/store/warnings.h"

static const struct {
	const char *name;
	int (*run)(int argc, char *argv[]);
	const char *purpose; /* NULL if it is not for users */
} commands[] = {
	{"profile", profile_main, "run a command and record it; the word may be left out"},
	{"status", status_main, "show where each rank of a running or hung job is"},
	{"start", start_main, "start recording on all ranks of a running job"},
	{"stop", stop_main, "stop recording there, and let the job run on"},
	{"snapshot", snapshot_main, "make a report of what a running job has recorded so far"},
	{"merge", merge_main, "make one report of the ranks' files"},
	{"stats", stats_main, "sum up a report"},
	{"analyze", analyze_main, "say why a job was slow, or why it hung"},
	{"predict", predict_main, "say what a change would gain, or how to split the ranks"},
	{"diff", diff_main, "show what got slower from one run to another"},
	{"scaling", scaling_main, "compare runs on several numbers of ranks"},
	{"sql", sql_main, "query a report"},
	{"view", view_main, "show a report's timeline in a browser"},
	{"export", export_main, "write a report for Perfetto, Vampir, a spreadsheet or a mail"},
	{"doctor", doctor_main, "check a --multi-prog file, or whether this host can trace"},
	{"launch", launch_main, NULL},
	{"task", task_main, NULL},
};

/* The first release took these words for programs to trace. */
static const char *const later_words[] = {"predict", "scaling", "snapshot", "start", "stop"};

/* Such a word still runs a program on the PATH, unless a run or report is named next. */
static bool means_program(const char *word, const char *next)
{
	char path[PATH_MAX];

	for (size_t index = 0; index < COUNT_OF(later_words); index++)
		if (strcmp(word, later_words[index]) == 0)
			return executable_find(word, path) == 0 && !(next && report_exists(next));
	return false;
}

int command_failed(void)
{
	say("%s", failure_message());
	return EXIT_BAD_INPUT;
}

int announce_report(const char *path)
{
	sqlite3 *db = report_open(path);

	if (!db)
		return -1;
	report_say_warnings(db, true);
	sqlite3_close_v2(db);
	say("the report is %s", path);
	return 0;
}

static int print_help(void)
{
	puts("Usage: trace [OPTIONS] [--] COMMAND...\n"
	     "       trace SUBCOMMAND [--help] ...\n\n"
	     "Records an MPI or GPU job as one SQLite report of all ranks on one clock.\n");
	for (size_t index = 0; index < COUNT_OF(commands); index++)
		if (commands[index].purpose)
			printf("  %-9s%s\n", commands[index].name, commands[index].purpose);
	puts("\nFor example:\n"
	     "  trace -t cuda,mpi,nvtx -o run srun -n 40 ./model\n"
	     "  trace stats run\n\n"
	     "`trace profile --help` lists the options for recording.");
	return 0;
}

static int run_command(int argc, char *argv[])
{
	const char *first = argc > 1 ? argv[1] : "";

	if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
		return print_help();
	if (strcmp(first, "--version") == 0)
		return puts("trace " TRACE_VERSION) < 0;
	for (size_t index = 0; index < COUNT_OF(commands); index++)
		if (strcmp(first, commands[index].name) == 0 && !means_program(first, argv[2]))
			return commands[index].run(argc - 1, argv + 1);
	argv[0] = "profile";
	return profile_main(argc, argv);
}

int main(int argc, char *argv[])
{
	return run_with_enough_stack(run_command, argc, argv);
}
