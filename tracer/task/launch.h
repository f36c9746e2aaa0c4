/* The ways in which `trace` starts a program. Each returns the exit status for this process,
 * unless it has become the program. */
#pragma once

#include "base/memory.h"
#include "common/settings.h"

struct launch_request {
	struct settings settings;
	const char *output; /* the pattern, or NULL */
	bool overwrite;
	char *const *command;
	void (*on_report)(const char *path); /* may be NULL; it may print to standard output */
};

/* What options start from: within a run, the outer `trace`'s settings. */
void launch_default_settings(struct settings *settings);

/* Runs the user's command: as a run of its own, as one task of a launch, or within the run that
 * this process is already part of. Fails only before the command has started. */
int launch_command(const struct launch_request *request);

/* Starts a launcher that was caught, with its tasks wrapped as the run's next step. */
int launch_step(const char *executable, char *const argv[]);

/* Runs one task of such a step. */
int launch_task(const char *step_path, char *const words[]);

/* Runs one task of a world that MPI_Comm_spawn made. */
int launch_spawned_task(const char *run_folder, char *const words[]);

/* Runs a program that a traced process starts with a new value of a launcher's `variable`: as a
 * task, if that is what it is, and otherwise as it would have run. */
int launch_found_task(const char *variable, bool is_inherited, const char *file,
		      char *const argv[]);
