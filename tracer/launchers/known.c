/* The list of launchers, and which of them a command is. */
#include <assert.h>
#include <unistd.h>

#include "common/choice.h"
#include "common/executable.h"
#include "tracer/launchers/definition.h"

/* Where a task's parents cannot be seen, as in a container, the first whose variables are set
 * counts. So each stands before those that it usually runs within. */
#define FAMILIES(X) X(torchrun) X(open_mpi) X(hydra) X(flux) X(slurm) X(pals) X(other)

#define DECLARE(family) extern const struct launcher family##_launchers[];
#define NAME(family) family##_launchers,
FAMILIES(DECLARE)
static const struct launcher *const families[] = {FAMILIES(NAME) NULL};

const struct launcher *launcher_by_number(int number)
{
	for (const struct launcher *const *family = families; *family; family++)
		for (const struct launcher *launcher = *family; launcher->name; launcher++)
			if (--number == 0)
				return launcher;
	return NULL;
}

int launcher_number(const struct launcher *launcher)
{
	int number = 1;

	while (launcher && launcher_by_number(number) != launcher)
		number++;
	return launcher ? number : 0;
}

const struct launcher *launcher_next(const struct launcher *launcher)
{
	return launcher_by_number(launcher_number(launcher) + 1);
}

const char *launcher_maker(const struct launcher *launcher)
{
	return launcher->maker;
}

const char *launcher_refusal(const struct launcher *launcher)
{
	return launcher->refusal;
}

const struct launcher *launcher_by_task_variable(const char *variable)
{
	for_each_launcher(launcher)
		if (names_include(launcher->task_variable, variable))
			return launcher;
	return NULL;
}

struct launcher_line launcher_line_of(const char *executable, char *const argv[])
{
	struct launcher_line line = {.executable = executable, .argv = argv};

	for_each_launcher(launcher)
		if (!line.launcher &&
		    launcher_name_matches(launcher->executables, executable, argv) &&
		    (!launcher->owns_line || launcher->owns_line(&line)))
			line.launcher = launcher;
	return line;
}

static void follow_front_end(char executable[PATH_MAX])
{
	int folder_length = (int)(base_name(executable) - executable);

	for_each_launcher(launcher) {
		if (!names_include(launcher->front_ends, base_name(executable)))
			continue;

		AUTO_FREE char *path = format_text("%.*s%s", folder_length, executable,
						   launcher->behind_front_ends);

		if (access(path, X_OK) == 0)
			snprintf(executable, PATH_MAX, "%s", path);
	}
}

struct launcher_line launcher_find(char *const command[], char executable[PATH_MAX])
{
	char found[PATH_MAX];

	if (executable_find(command[0], found) < 0 || !realpath(found, executable))
		*executable = '\0';
	follow_front_end(executable);
	return launcher_line_of(executable, command);
}

static void append(char *list, size_t size, const char *names)
{
	size_t length = strlen(list);

	assert(!names || length + strlen(names) + 1 < size);
	if (names)
		snprintf(list + length, size - length, "%s ", names);
}

void launcher_list_names(struct launcher_names *names)
{
	*names = (struct launcher_names){0};
	for_each_launcher(launcher) {
		append(names->commands, sizeof(names->commands), launcher->executables);
		append(names->task_variables, sizeof(names->task_variables),
		       launcher->task_variable);
		append(names->daemons, sizeof(names->daemons), launcher->daemon_executables);
	}
}
