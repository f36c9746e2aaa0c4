/* Times a loop from inside, so that start-up and the writing of reports are left out. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline double read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline double now_ns(void)
{
	return read_ns(CLOCK_MONOTONIC);
}

/* The program's arguments are the number of events, and "cpu" for the thread's CPU time instead of
 * the wall's. The first round, which starts the tracer and its buffers, is not timed. */
static inline void time_loop(int argc, char *argv[], void (*round)(void), long events_a_round)
{
	long rounds = (argc > 1 ? strtol(argv[1], NULL, 10) : 0) / events_a_round;
	bool is_cpu = argc > 2 && strcmp(argv[2], "cpu") == 0;
	clockid_t clock = is_cpu ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;

	round();

	double start_ns = read_ns(clock);

	for (long done = 1; done < rounds; done++)
		round();
	printf("ns per event: %f\n",
	       (read_ns(clock) - start_ns) / (double)((rounds - 1) * events_a_round));
}
