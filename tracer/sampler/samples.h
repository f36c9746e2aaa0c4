/* CPU samples and context switches of the task's process tree. */
#pragma once

#include <sched.h>

#include "common/settings.h"
#include "tracer/sampler/perf.h"

/* Watches `pid` from its next exec, and all that it starts. Says why, if it cannot. */
void samples_start(struct perf_set *events, const struct system_settings *settings, pid_t pid,
		   const cpu_set_t *home_cpus);

/* Takes what has happened until now. */
void samples_drain(struct perf_set *events);

void samples_finish(struct perf_set *events);
