/* Times a loop from inside, so that start-up and the writing of reports are left out. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The program's one argument is the number of events. The first round, which starts the tracer
 * and its buffers, is not timed. */
static inline void time_loop(int argc, char *argv[], void (*round)(void), long events_a_round)
{
	long rounds = (argc > 1 ? strtol(argv[1], NULL, 10) : 0) / events_a_round;

	round();

	double start_ns = now_ns();

	for (long done = 1; done < rounds; done++)
		round();
	printf("ns per event: %f\n", (now_ns() - start_ns) / (double)((rounds - 1) * events_a_round));
}
