/* Ticks, host time and wall time at one instant. */
#pragma once

#include "common/ticks.h"

struct clock_reading {
	uint64_t ticks;
	int64_t host_ns;
	int64_t wall_ns;
};

/* Whether the processor's cycle counter runs at one rate, and in step on all cores. */
bool counter_is_trusted(void);

struct clock_reading clock_reading_take(bool use_counter);

static inline double clock_ns_per_tick(struct clock_reading earlier, struct clock_reading later)
{
	return (double)(later.host_ns - earlier.host_ns) / (double)(later.ticks - earlier.ticks);
}

/* What one read of the ticks costs on this host. */
double tick_read_ns(bool use_counter);
