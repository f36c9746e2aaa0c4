#include "tracer/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tracer/base/files.h"

/* The number stays taken. The user's preloaded libraries are in this process too, and one that
 * still writes to its descriptor, as tcmalloc's unwinder does, must not find a report there. */
static void retire_descriptor(int descriptor)
{
	close(descriptor);
	if (descriptor <= STDERR_FILENO)
		return;

	int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (null >= 0 && null != descriptor) {
		dup3(null, descriptor, O_CLOEXEC);
		close(null);
	}
}

void close_descriptors(int kept, int also_kept)
{
	text_list names = list_folder("/proc/self/fd");
	int null;

	vector_for_each(name, &names) {
		int descriptor = (int)strtol(*name, NULL, 10);

		if (descriptor != STDERR_FILENO && descriptor != kept && descriptor != also_kept)
			retire_descriptor(descriptor);
	}
	text_list_free(&names);
	/* No file of ours may become a standard stream. */
	do
		null = open("/dev/null", O_RDWR);
	while (null >= 0 && null <= STDERR_FILENO);
	if (null >= 0)
		close(null);
}

void use_any_core(void)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	sched_setaffinity(0, sizeof(all), &all);
}

void detach_from_program(int kept_descriptor)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	/* mpirun and mpiexec kill a task's process group, and we are to outlive that. */
	setpgid(0, 0);
	close_descriptors(kept_descriptor, -1);
	use_any_core();
}

/* Not by the state in /proc, which is Z as soon as the first thread has ended. */
bool process_has_ended(pid_t pid)
{
#ifdef SYS_pidfd_open
	struct pollfd handle = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};

	if (handle.fd >= 0) {
		bool has_ended = poll(&handle, 1, 0) > 0;

		close(handle.fd);
		return has_ended;
	}
#endif
	return kill(pid, 0) != 0 && errno == ESRCH;
}

int unreaped_signal(pid_t pid)
{
	enum {
		FIELDS_FROM_STATE_TO_STATUS = 49
	};
	AUTO_FREE char *path = format_text("/proc/%d/stat", pid);
	FILE *file = fopen(path, "re");
	char line[2048];
	const char *field = file && fgets(line, sizeof(line), file) ? strrchr(line, ')') : NULL;

	if (file)
		fclose(file);
	if (!field || !has_prefix(field, ") Z"))
		return 0;
	for (int skipped = 0; field && skipped <= FIELDS_FROM_STATE_TO_STATUS; skipped++)
		field = strchr(field + 1, ' ');

	int status = field ? (int)strtol(field, NULL, 10) : 0;

	return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}
