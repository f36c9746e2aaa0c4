#include "collectors/cuda/cupti_clock.h"

#include <stdlib.h>

#include "collectors/core/collector.h"
#include "collectors/cuda/libraries.h"

enum {
	MAX_READINGS = 1024,
	TRIES = 4,
};

#define MIN_GAP_NS (10 * NS_PER_MS)

static struct reading {
	int64_t timestamp;
	int64_t ticks;
	int64_t host_ns;
} readings[MAX_READINGS];

static int count;

/* The quickest of a few tries, since the thread may be interrupted in one. */
static struct reading read_clocks(void)
{
	struct reading best = {0};
	uint64_t least = UINT64_MAX;

	for (int attempt = 0; attempt < TRIES; attempt++) {
		uint64_t timestamp = 0;
		uint64_t before = ticks_now();

		cupti.cuptiGetTimestamp(&timestamp);

		int64_t host = host_ns();
		uint64_t took = ticks_now() - before;

		if (took < least) {
			least = took;
			best = (struct reading){(int64_t)timestamp, (int64_t)(before + took / 2),
						host};
		}
	}
	return best;
}

/* Slewing is far slower than 1 in 5. After a step, the past is restated in the new time. */
static void follow_step(const struct reading *now)
{
	const struct reading *last = &readings[count - 1];
	int64_t passed_ns = now->host_ns - last->host_ns;
	int64_t step_ns = now->timestamp - last->timestamp - passed_ns;

	if (llabs(step_ns) < NS_PER_MS + passed_ns / 5)
		return;
	for (int index = 0; index < count; index++)
		readings[index].timestamp += step_ns;
	trace_core_note(SEVERITY_WARNING, "gpu-clock-stepped", RECORD_NULL,
			"the wall clock, which CUPTI follows, jumped by %.3f s; GPU work of that "
			"moment may be misplaced",
			(double)step_ns / NS_PER_S);
}

void cupti_clock_read(void)
{
	struct reading now = read_clocks();

	if (count)
		follow_step(&now);
	if (count == MAX_READINGS) {
		count /= 2;
		for (size_t index = 0; index < (size_t)count; index++)
			readings[index] = readings[2 * index];
	}
	/* Readings close together would give a poor slope. */
	if (count > 1 && readings[count - 1].host_ns - readings[count - 2].host_ns < MIN_GAP_NS)
		count--;
	readings[count++] = now;
}

uint64_t cupti_clock_ticks(uint64_t timestamp)
{
	int index = count - 2;

	while (index > 0 && readings[index].timestamp > (int64_t)timestamp)
		index--;

	const struct reading *from = &readings[index], *to = from + 1;
	double slope =
		(double)(to->ticks - from->ticks) / (double)(to->timestamp - from->timestamp);

	return (uint64_t)(from->ticks +
			  (int64_t)(slope * (double)((int64_t)timestamp - from->timestamp)));
}
