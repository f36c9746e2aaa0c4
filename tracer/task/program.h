/* Becoming the user's program. */
#pragma once

#include "tracer/session/session_folder.h"

enum {
	EXIT_NO_PROGRAM = 127,
};

/* Returns false, after saying why, if there is no such program to run. */
bool program_exists(const char *name);

/* Replaces this process as execvp(file, command) would, with the environment for the session.
 * `choice` may be NULL. */
_Noreturn void program_exec_traced(const char *file, char *const command[],
				   const struct open_session *open, const char *choice,
				   bool keeps_sampler);

/* Replaces this process, after warning that the latest failure leaves it untraced. */
_Noreturn void program_exec_untraced(const char *file, char *const command[]);

/* Replaces this process, and leaves the environment as it is. */
_Noreturn void program_exec_unchanged(const char *file, char *const command[]);
