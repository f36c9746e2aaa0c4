/* The files by which the tasks of a run agree on their steps. Each is created exclusively, so of
 * many who try at once, one succeeds. */
#pragma once

#include "report/store/run_folder.h"

#define RUN_STARTED RUN_STATE "/started"
#define RUN_RUNNING RUN_STATE "/running"
/* Begins the advice of a plan whose launcher's line is not wrapped. */
#define UNREACHED_TASKS                                                                            \
	"from before this launcher, `trace` reaches only the tasks that it starts itself, on this host; "

/* The caller frees these two. `kind` is RUN_STARTED or RUN_RUNNING. */
char *step_path(const char *run_folder, int step);
char *task_mark_path(const char *run_folder, const char *kind, int step, int rank);

int run_plan_read(const char *run_folder, struct plan *plan);

/* Reads a step's file, which another task may still be writing. */
int step_await_plan(const char *path, struct plan *plan);

/* Takes the next number or, for a plan that names its launch, finds the one it has been given. */
int step_claim(const char *run_folder, const struct plan *plan);

/* The first step of the plan's launch in which the rank has not run yet. So a launch that starts
 * its tasks again makes another step. */
int step_claim_for_rank(const char *run_folder, const struct plan *plan, int rank);

/* Makes an empty file, and its folder if that is missing. Fails with errno. */
bool mark_leave(const char *path);
