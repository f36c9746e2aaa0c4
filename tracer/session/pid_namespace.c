#include "tracer/session/pid_namespace.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "common/choice.h"
#include "common/session.h"

/* After `unshare --pid` without a new /proc, its numbers are other processes'. */
static bool proc_is_ours(void)
{
	char own[16] = "";

	return readlink("/proc/self", own, sizeof(own) - 1) > 0 &&
	       strtol(own, NULL, 10) == getpid();
}

static int64_t namespace_of(pid_t pid)
{
	AUTO_FREE char *path = format_text("/proc/%d/ns/pid", pid);
	struct stat status;

	return stat(path, &status) == 0 ? (int64_t)status.st_ino : 0;
}

int64_t foreign_pid_namespace(pid_t pid)
{
	int64_t found = namespace_of(pid);

	return found && found != own_pid_namespace() && proc_is_ours() ? found : 0;
}

pid_t innermost_pid(pid_t pid)
{
	AUTO_FREE char *path = format_text("/proc/%d/status", pid);
	AUTO_FREE char *line = NULL;
	FILE *status = fopen(path, "re");
	pid_t found = 0;
	size_t size = 0;

	if (!status)
		return 0;
	while (!found && getline(&line, &size, status) > 0)
		if (has_prefix(line, "NSpid:\t"))
			found = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
	fclose(status);
	return found;
}

pid_t pid_from_namespace(int64_t pid_namespace, pid_t own_pid)
{
	if (pid_namespace == own_pid_namespace() && proc_is_ours())
		return own_pid;

	text_list names = list_folder("/proc");
	pid_t found = 0;

	vector_for_each(name, &names) {
		pid_t pid = (pid_t)strtol(*name, NULL, 10);

		if (!found && pid && namespace_of(pid) == pid_namespace &&
		    innermost_pid(pid) == own_pid)
			found = pid;
	}
	text_list_free(&names);
	return found;
}
