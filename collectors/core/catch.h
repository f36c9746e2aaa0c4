/* Tells the user's programs from launchers, and from `trace` itself.
 *
 * A launcher is caught from inside, as it loads this library. So it makes no difference who
 * started it, by which call, or under which link or wrapper script.
 *
 * Some launchers, such as torchrun, are traced programs that start their tasks as children. There
 * it is the task that is caught, as it is started with a rank that its parent did not start with.
 */
#pragma once

#include "common/session.h"

/* In a launcher, becomes `trace launch`, which wraps the tasks and starts the launcher again,
 * untraced. Returns in any other process, and if that fails. */
void catch_launcher(int argc, char *argv[]);

bool catch_is_users_program(const struct session *session, const char *executable);

enum {
	TASK_VARIABLE_BYTES = 48,
};

struct caught_task {
	char variable[TASK_VARIABLE_BYTES];
	bool is_inherited; /* the parent has set the variable for itself too */
};

/* Once, as the image starts. */
void catch_note_task_variables(const struct session *session);

/* Whether a program that is started with `environment` may be a task. Safe after vfork. */
bool catch_task(const struct session *session, char *const environment[], bool is_spawned,
		struct caught_task *task);
