#include "tracer/session/clock_reading.h"

#include <stdio.h>
#include <string.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum {
	READING_TRIES = 8,
	TIMED_READS = 200,
};

/* The kernel takes a counter off this list when it finds the cores out of step. */
__attribute__((unused)) static bool kernel_lists_clock(const char *wanted)
{
	char name[64];
	bool listed = false;
	FILE *file =
		fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "re");

	if (!file)
		return false;
	while (!listed && fscanf(file, "%63s", name) == 1)
		listed = strcmp(name, wanted) == 0;
	fclose(file);
	return listed;
}

bool counter_is_trusted(void)
{
#if defined(__x86_64__)
	const unsigned power_leaf = 0x80000007;
	const unsigned invariant_bit = 1U << 8;
	unsigned unused;
	unsigned power = 0;

	__get_cpuid(power_leaf, &unused, &unused, &unused, &power);
	return power & invariant_bit && kernel_lists_clock("tsc");
#elif defined(__aarch64__)
	/* The architecture gives all cores one counter of a fixed rate. */
	return kernel_lists_clock("arch_sys_counter");
#else
	return false;
#endif
}

/* An interrupt can fall between the reads, so the tightest of several tries counts. */
struct clock_reading clock_reading_take(bool use_counter)
{
	struct clock_reading best = {0};
	int64_t best_spread_ns = INT64_MAX;

	for (int try = 0; try < READING_TRIES; try++) {
		int64_t before_ns = host_ns();
		uint64_t ticks = ticks_read(use_counter);
		int64_t spread_ns = host_ns() - before_ns;
		int64_t wall_ns = clock_ns(CLOCK_REALTIME);
		int64_t whole_ns = host_ns() - before_ns;

		if (whole_ns >= best_spread_ns)
			continue;
		best_spread_ns = whole_ns;
		best = (struct clock_reading){
			ticks, use_counter ? before_ns + spread_ns / 2 : (int64_t)ticks, wall_ns};
	}
	return best;
}

double tick_read_ns(bool use_counter)
{
	int64_t least_ns = INT64_MAX;

	for (int try = 0; try < READING_TRIES; try++) {
		int64_t before_ns = host_ns();

		for (int read = 0; read < TIMED_READS; read++)
			ticks_read(use_counter);

		int64_t taken_ns = host_ns() - before_ns;

		least_ns = taken_ns < least_ns ? taken_ns : least_ns;
	}
	return (double)least_ns / TIMED_READS;
}
