#include "base/lockstep.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/ticks.h"

#define SHORTEST_SLICE_NS (100 * NS_PER_US)
#define CHECK_PERIOD_NS NS_PER_S
/* A node that has less than half a core to spare is full. */
#define MOST_IDLE_CORES 0.5

/* The first version of the kernel's struct sched_attr, which older C libraries lack. */
struct scheduling {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns;
	uint64_t deadline_ns;
	uint64_t period_ns;
};

static _Atomic int home_core = -1;
static atomic_uint home_number; /* counts the calls of lockstep_set_home() */

/* Of threads that are due, the one with the shortest slice runs first. Linux before 6.12 ignores
 * the request. */
void lockstep_wake_promptly(void)
{
	struct scheduling own = {0};

	if (syscall(SYS_sched_getattr, 0, &own, sizeof(own), 0) != 0 || own.policy != SCHED_OTHER)
		return;
	own.runtime_ns = SHORTEST_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &own, 0);
}

bool lockstep_home_is_due(void)
{
	static int64_t last_period;
	int64_t period = clock_ns(CLOCK_REALTIME) / CHECK_PERIOD_NS;
	bool is_due = period != last_period;

	last_period = period;
	return is_due;
}

/* Since the last call. */
static bool node_was_full(void)
{
	static double then_s;
	static double then_idle_s;
	FILE *file = fopen("/proc/uptime", "re");
	char line[64] = "";
	char *next = line;

	if (!file)
		return false;

	bool was_read = fgets(line, sizeof(line), file);
	double now_s = strtod(next, &next);
	double idle_s = strtod(next, &next);
	bool was_full = was_read && idle_s - then_idle_s < MOST_IDLE_CORES * (now_s - then_s);

	fclose(file);
	then_s = now_s;
	then_idle_s = idle_s;
	return was_full;
}

void lockstep_set_home(int core)
{
	home_core = core >= 0 && core < CPU_SETSIZE && node_was_full() ? core : -1;
	home_number++;
}

void lockstep_go_home(void)
{
	static _Thread_local unsigned int heeded_number;
	int core = home_core;
	cpu_set_t allowed;
	cpu_set_t home;

	if (heeded_number == home_number)
		return;
	heeded_number = home_number;
	if (core < 0 || core == sched_getcpu() ||
	    sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return;
	CPU_ZERO(&home);
	CPU_SET(core, &home);
	if (sched_setaffinity(0, sizeof(home), &home) == 0)
		sched_setaffinity(0, sizeof(allowed), &allowed);
}
