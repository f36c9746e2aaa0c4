#include "tracer/task/program.h"

#include <errno.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "common/choice.h"
#include "common/executable.h"
#include "records.h"
#include "tracer/session/installation.h"
#include "tracer/session/sampler_control.h"

enum {
	EXIT_CANNOT_RUN = 126,
};

bool program_exists(const char *name)
{
	char path[PATH_MAX];
	int result = executable_find(name, path);

	if (result == -EACCES)
		say("cannot run %s: it is not executable; use `chmod +x`, or name its interpreter",
		    name);
	else if (result == -EISDIR)
		say("cannot run %s: it is a folder; name the program", name);
	else if (result < 0 && !strchr(name, '/') && path_exists(name))
		say("cannot run %s: it is not on the PATH; write ./%s", name, name);
	else if (result < 0)
		say("cannot run %s: there is no such program; check its name and the PATH", name);
	return result == 0;
}

static _Noreturn void exec_with(const char *file, char *const command[], char **environment)
{
	execvpe(file, command, environment);

	int cause = errno;

	say("cannot run %s: %m%s", command[0],
	    cause == ENOENT ? "; check its name, and a script's first line and line ends" : "");
	_exit(cause == ENOENT ? EXIT_NO_PROGRAM : EXIT_CANNOT_RUN);
}

void program_exec_traced(const char *file, char *const command[], const struct open_session *open,
			 const char *choice, bool keeps_sampler)
{
	char path[PATH_MAX];
	enum executable_kind kind =
		executable_find(file, path) == 0 ? executable_inspect(path) : EXECUTABLE_TRACEABLE;

	if (kind != EXECUTABLE_TRACEABLE && choice)
		session_post_untraceable(open->session, choice, path, kind, false);
	if (!keeps_sampler)
		sampler_stop(open->session, NULL, NULL); /* an inner `trace` decides anew */
	if (choice && !keeps_sampler)
		sampler_start(open->session, open->folder, installation_sampler_path(),
			      environment_untraced());
	exec_with(file, command,
		  kind == EXECUTABLE_FOREIGN ? environment_untraced()
					     : environment_traced(open->folder, choice));
}

void program_exec_untraced(const char *file, char *const command[])
{
	say("warning: %s runs untraced: %s", command[0], failure_message());
	exec_with(file, command, environment_untraced());
}

void program_exec_unchanged(const char *file, char *const command[])
{
	exec_with(file, command, environ);
}
