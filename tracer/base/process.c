#include "tracer/base/process.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tracer/base/files.h"

void close_descriptors(int kept, int also_kept)
{
	text_list names = list_folder("/proc/self/fd");
	int null;

	vector_for_each(name, &names) {
		int descriptor = (int)strtol(*name, NULL, 10);

		if (descriptor != STDERR_FILENO && descriptor != kept && descriptor != also_kept)
			close(descriptor);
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
