/* What we know of launchers: where their command lines name the tasks' programs, and how a task
 * learns who it is. Nothing here starts a process or changes a file of the user's. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#include "base/memory.h"
#include "common/launcher_names.h"
#include "common/settings.h"

/* See definition.h. */
struct launcher;

struct launcher_line {
	const struct launcher *launcher; /* NULL if the command is none */
	const char *executable;
	char *const *argv;
};

/* The line of a process whose real executable is known. */
struct launcher_line launcher_line_of(const char *executable, char *const argv[]);

/* The line of the launcher that `command` is or starts. `executable` is empty if there is no such
 * command. */
struct launcher_line launcher_find(char *const command[], char executable[PATH_MAX]);

/* A launcher's number is the same in all processes of one build. NULL has 0. */
int launcher_number(const struct launcher *launcher);
const struct launcher *launcher_by_number(int number);

/* The launcher whose tasks are found by this variable, or NULL. */
const struct launcher *launcher_by_task_variable(const char *variable);

/* Completes "mpirun is ...". NULL for a launcher whose tasks are never wrapped. */
const char *launcher_maker(const struct launcher *launcher);

/* Why its tasks are never wrapped, and the cure; or NULL. */
const char *launcher_refusal(const struct launcher *launcher);

/* For the collectors of a session. */
void launcher_list_names(struct launcher_names *names);

/* Whether the line starts tasks at all, unlike `srun --help`. */
bool launcher_starts_tasks(const struct launcher_line *line);

/* What a line says of its launch as a whole. */
struct launch_outline {
	int task_count;	    /* 0 if it does not say */
	bool returns_early; /* the launcher ends before its tasks do */
};

struct launch_outline launcher_outline(const struct launcher_line *line);

/* Whether a command that is no known launcher has the name and the options of one. */
bool launcher_is_suspected(char *const command[]);

/* A warning if the command starts a launcher in a way that hides its tasks; else NULL. */
const char *launcher_caveat(char *const command[]);

/* Writes to `wrapped` the line with the words of `wrapper` before each task's program. A changed
 * copy of a file that the line names is written as `copy_prefix` plus a suffix. Fails, with the
 * reason, for a line that cannot be wrapped safely; that line then runs as it is. */
int launcher_wrap(const struct launcher_line *line, char *const wrapper[], const char *copy_prefix,
		  text_list *wrapped);

struct task_command {
	char *file; /* as for execvp */
	text_list words;
};

/* In a task: turns the `words` after the wrapper into the command that the launcher itself would
 * have run, since launchers look for programs in more places than execvp does. Also puts right the
 * variables in which the launcher has described the wrapper instead of the program. */
int launcher_task_command(const struct launcher *launcher, char *const words[],
			  struct task_command *command);
void task_command_free(struct task_command *command);

/* Prints which ranks of `command`, a launcher's line or any other, would be traced, and with which
 * sources. */
int launcher_dry_run(FILE *out, char *const command[], const struct settings *settings);

/* Explains what is wrong with a --multi-prog file. Returns the number of faults, or -1. */
int launcher_check_multi_prog(FILE *out, const char *path);

/* A task, as its launcher describes it. */
struct task_identity {
	const struct launcher *launcher;
	int rank;
	int task_count;	       /* in the whole launch; 0 if unknown */
	char launch[256];      /* the same in all tasks of one launch */
	bool launch_may_recur; /* an earlier launch may have had the same name */
	char agent[96];	       /* names the process that may start this task again; else empty */
};

/* Returns false in a process that no launcher started, such as a batch script. `launcher` says
 * whose variables count where several are set, and may be NULL. */
bool launcher_identify_task(const struct launcher *launcher, struct task_identity *identity);

/* The process that the launcher started for this task; with no launcher in sight, the parent. */
pid_t launcher_task_process(const struct task_identity *identity);

/* This `trace` and its options, spelled for a shell. The caller frees this and the next two. */
char *advice_own_words(char *const command[]);

/* Says where `trace` goes in `command`, which may be the line of an unknown launcher. */
char *advice_for_command(char *const command[], const char *trace_words);

/* The same, in a task that runs `program`. The launcher's line is looked for among its ancestors.
 */
char *advice_for_task(const struct launcher *launcher, char *const program[],
		      const char *trace_words);
