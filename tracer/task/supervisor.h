/* The supervisor: the process that a launcher or a shell takes for the task. It does next to
 * nothing itself. The program, the recorder and what comes after are its children, so whatever
 * happens to the others, it passes on the program's own status. */
#pragma once

#include "report/store/run_folder.h"
#include "tracer/task/launch.h"

struct task {
	const struct plan *plan;
	const char *run_folder; /* absolute */
	int step;		/* -1 for the command of the outermost `trace` */
	int rank;
	int task_count;	  /* 0 if unknown */
	const char *file; /* with `command`, as for execvp */
	char *const *command;

	/* Runs in a process of its own, once the task's log is complete. */
	void (*finish)(const struct task *task);
	const char *name;	/* the run's, as the user knows it; for a task that may merge */
	bool tells_of_absences; /* at the end, even of ranks that may have been left out on purpose
				 */
	void (*on_report)(const char *path);
};

/* The caller frees it. */
char *task_log_path(const struct task *task);

/* Ends this process as the command ended. Returns only if it could not be started. */
int supervise(const struct task *task);
