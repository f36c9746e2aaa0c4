/* What we know of launchers: where their command lines name the tasks' programs, and how a task
 * learns who it is. Nothing here starts a process or changes a file of the user's. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/memory.h"
#include "common/launchers.h"
#include "common/settings.h"

struct launcher_line {
	enum launcher launcher;
	const char *executable;
	char *const *argv;
};

/* Which launcher the command `name` is or starts. `executable` is empty if there is no such
 * command. */
enum launcher launcher_find(const char *name, char executable[PATH_MAX]);

/* Whether the line starts tasks at all, unlike `srun --help`. */
bool launcher_starts_tasks(const struct launcher_line *line);

/* Writes to `wrapped` the line with the words of `wrapper` before each task's program. A changed
 * copy of a file that the line names is written as `copy_prefix` plus a suffix. Fails, with the
 * reason, for a line that cannot be wrapped safely; that line then runs as it is. */
int launcher_wrap(const struct launcher_line *line, char *const wrapper[], const char *copy_prefix,
		  text_list *wrapped);

/* In a task: turns the `words` after the wrapper into the command that the launcher itself would
 * have run, since launchers look for programs in more places than execvp does. Also puts right the
 * variables in which the launcher has described the wrapper instead of the program. */
int launcher_task_command(enum launcher launcher, char *const words[], text_list *command);

/* Prints which ranks of `command`, a launcher's line or any other, would be traced, and with which
 * sources. */
int launcher_dry_run(FILE *out, char *const command[], const struct settings *settings);

/* Explains what is wrong with a --multi-prog file. Returns the number of faults, or -1. */
int launcher_check_multi_prog(FILE *out, const char *path);

/* A task, as its launcher describes it. */
struct task_identity {
	int rank;
	int task_count;	  /* in the whole launch; 0 if unknown */
	char launch[256]; /* the same in all tasks of one launch, and in no other launch */
};

/* Returns false in a process that no launcher started, such as a batch script. `launcher` says
 * whose variables count where several are set, and may be LAUNCHER_NONE. */
bool launcher_identify_task(enum launcher launcher, struct task_identity *identity);

/* The process that the launcher started for this task; with no launcher in sight, the parent. */
pid_t launcher_task_process(void);
