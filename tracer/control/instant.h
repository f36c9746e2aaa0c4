/* Says what each host's clock will read at one moment of ours.
 *
 * The hosts' latest probes tie their clocks to each other, to within microseconds. Our own clock
 * is tied to each such group only by when its answers came through the file system. An error in
 * that moves the instant for the whole group alike. */
#pragma once

#include "tracer/control/control_files.h"

struct heard_clock {
	struct answer answer;
	int64_t heard_ns; /* by our clock */
};

/* Fills in an instant for each clock. Returns the number of groups that no probe links. */
int instants_choose(const struct heard_clock *clocks, size_t count, int64_t own_ns,
		    struct instant *instants);
