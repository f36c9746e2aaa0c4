/* Keeps every core busy, and then has lockstep.c take it to another core. Prints that core, and the
 * one on which it was while it was bound. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/lockstep.h"

static int bound_core = -1;

int sched_setaffinity(pid_t pid, size_t bytes, const cpu_set_t *cores)
{
	int result = (int)syscall(SYS_sched_setaffinity, pid, bytes, cores);

	if (CPU_COUNT(cores) == 1)
		bound_core = sched_getcpu();
	return result;
}

static void *spin(void *unused)
{
	for (;;)
		__asm__ volatile("");
	return unused;
}

int main(void)
{
	int cores = (int)sysconf(_SC_NPROCESSORS_ONLN);
	int home = -1;
	pthread_t thread;

	for (int core = 0; core < 2 * cores; core++)
		pthread_create(&thread, NULL, spin, NULL);
	for (int try = 0; try < 20 && bound_core < 0; try++) {
		usleep(200 * 1000);
		home = (sched_getcpu() + 1) % cores;
		lockstep_set_home(home);
		lockstep_go_home();
	}
	printf("%d %d\n", home, bound_core);
	return 0;
}
