#include "collectors/core/catch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/codes.h"
#include "common/environment.h"
#include "common/hash.h"
#include "common/sources.h"
#include "records.h"

enum {
	MAX_TASK_VARIABLES = 16,
};

/* This image as it started: its pid, and a hash of each task variable's value. */
static pid_t first_pid;
static uint64_t first_values[MAX_TASK_VARIABLES];

bool catch_is_users_program(const struct session *session, const char *executable)
{
	return strcmp(executable, session->trace_path) != 0 &&
	       !launcher_name_matches(session->launchers.commands, executable, NULL) &&
	       !launcher_name_matches(session->launchers.daemons, executable, NULL);
}

static void become_trace_launch(struct session *session, char *executable, int argc, char *argv[])
{
	char *words[argc + 4];

	words[0] = session->trace_path;
	words[1] = "launch";
	words[2] = executable;
	memcpy(words + 3, argv, (size_t)(argc + 1) * sizeof(*argv));
	syscall(SYS_execve, session->trace_path, words, environ);
	session_post(session, 0,
		     FACT_NOTE(.severity = SEVERITY_WARNING, .source = EVERY_SOURCE,
			       .lost = RECORD_NULL, .code = "launch-not-wrapped",
			       .message = "the `trace` executable could not be started again, so a "
					  "launcher's tasks ran untraced"));
}

void catch_launcher(int argc, char *argv[])
{
	int saved_errno = errno;
	const char *folder = getenv(SESSION_VARIABLE);
	struct session *session = folder ? session_map(folder) : NULL;
	char executable[PATH_MAX] = "";

	if (session && readlink("/proc/self/exe", executable, sizeof(executable) - 1) > 0 &&
	    launcher_name_matches(session->launchers.commands, executable, argv))
		become_trace_launch(session, executable, argc, argv);
	if (session)
		session_unmap(session);
	errno = saved_errno;
}

static bool next_variable(const char **cursor, char variable[TASK_VARIABLE_BYTES])
{
	const char *name;
	size_t length = names_next(cursor, &name);

	if (!length || length >= TASK_VARIABLE_BYTES)
		return false;
	*(char *)mempcpy(variable, name, length) = '\0';
	return true;
}

static uint64_t hash_of_value(char *const environment[], const char *variable)
{
	const char *value = environment_value(environment, variable);

	return value ? hash_bytes(1, value, strlen(value)) : 0;
}

void catch_note_task_variables(const struct session *session)
{
	const char *cursor = session->launchers.task_variables;
	char variable[TASK_VARIABLE_BYTES];

	first_pid = getpid();
	for (size_t index = 0; index < MAX_TASK_VARIABLES && next_variable(&cursor, variable);
	     index++)
		first_values[index] = hash_of_value(environ, variable);
}

bool catch_task(const struct session *session, char *const environment[], bool is_spawned,
		struct caught_task *task)
{
	const char *cursor = session->launchers.task_variables;

	for (size_t index = 0; index < MAX_TASK_VARIABLES && next_variable(&cursor, task->variable);
	     index++) {
		uint64_t value = hash_of_value(environment, task->variable);

		if (!value || value == first_values[index])
			continue;
		task->is_inherited = (is_spawned || getpid() != first_pid) &&
				     value == hash_of_value(environ, task->variable);
		return true;
	}
	return false;
}
