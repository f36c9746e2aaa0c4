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
