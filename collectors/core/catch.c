#include "collectors/core/catch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/codes.h"
#include "common/environment.h"
#include "common/sources.h"
#include "records.h"

bool catch_is_users_program(const struct session *session, const char *executable)
{
	return strcmp(executable, session->trace_path) != 0 &&
	       !launcher_name_matches(session->launchers.commands, executable) &&
	       !launcher_name_matches(session->launchers.daemons, executable);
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
	    launcher_name_matches(session->launchers.commands, executable))
		become_trace_launch(session, executable, argc, argv);
	if (session)
		session_unmap(session);
	errno = saved_errno;
}
