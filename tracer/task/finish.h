/* What happens when a task has ended. Whatever fails here, the logs stay, and `trace merge` can
 * do the same later. */
#pragma once

#include "tracer/task/supervisor.h"

/* Turns the task's log into its report. */
void finish_task(const struct task *task);

/* For the outermost `trace`: makes the run's report. */
void finish_run(const struct task *task);

/* For the tasks of a launch with no outer `trace`: the last one to leave makes the run's report.
 * Joining sets the task's step, and fails with EEXIST if this rank has been in the folder before.
 * But a task that the same `agent` starts again joins as another step; `agent` may be NULL. */
bool join_shared_run(struct task *task, const char *agent);
void finish_shared_run(const struct task *task);
