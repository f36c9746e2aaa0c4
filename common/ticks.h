/* The two clocks of a host. Events carry ticks, the cheapest time there is. Pairs of ticks and
 * host time, which the recorder takes all along, turn them into nanoseconds afterwards. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Host time. NTP neither steps nor slews the raw clock, so it is a straight line in ticks. */
static inline int64_t host_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC_RAW);
}

static inline struct timespec timespec_from_ns(int64_t ns)
{
	return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

/* How long to sleep between rounds of background work. Ranks in lockstep all wait while any one of
 * them lends its core, so every task works at the same moments: multiples of the period on the wall
 * clock, which hosts roughly share. A beat that is about to come is the one that just woke us. */
static inline int64_t ns_to_next_beat(int64_t period_ns)
{
	int64_t margin_ns = period_ns / 10;

	return margin_ns + period_ns - (clock_ns(CLOCK_REALTIME) + margin_ns) % period_ns;
}

/* Without a trusted counter, ticks are host time. */
static inline uint64_t ticks_read(bool use_counter)
{
#if defined(__x86_64__)
	if (__builtin_expect(use_counter, 1))
		return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	if (__builtin_expect(use_counter, 1)) {
		uint64_t ticks;

		/* Without the barrier the processor may read early, and out of order. */
		__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
		return ticks;
	}
#else
	(void)use_counter;
#endif
	return (uint64_t)host_ns();
}
