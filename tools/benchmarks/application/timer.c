/* Prints the microseconds that the kernel's sampling timer takes from a thread each time it fires,
 * with nothing copied and nobody reading. No sampler that uses it can cost less. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	PERIOD_US = 200,
	PAIRS = 51,
	STEPS = 1000000,
};

static double cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double work_us(void)
{
	static volatile double sink;
	double start_us = cpu_us();

	for (int step = 0; step < STEPS; step++)
		sink = sink * 0.5 + step;
	return cpu_us() - start_us;
}

static int compare(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

int main(void)
{
	struct perf_event_attr event = {.size = sizeof(event),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = PERIOD_US * 1000L,
					.disabled = 1,
					.exclude_kernel = 1};
	int timer = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
	double costs_us[PAIRS];

	if (timer < 0) {
		perror("perf_event_open");
		return 1;
	}
	for (int pair = 0; pair < PAIRS; pair++) {
		double bare_us = work_us();

		ioctl(timer, PERF_EVENT_IOC_ENABLE, 0);
		costs_us[pair] = PERIOD_US * (1 - bare_us / work_us());
		ioctl(timer, PERF_EVENT_IOC_DISABLE, 0);
	}
	qsort(costs_us, PAIRS, sizeof(*costs_us), compare);
	printf("%f\n", costs_us[PAIRS / 2]);
	return 0;
}
