#include "tracer/base/process.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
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
