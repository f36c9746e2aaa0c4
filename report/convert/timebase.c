#include "report/convert/timebase.h"

#include <math.h>

#include "common/record.h"
#include "common/ticks.h"

/* A pair is off by some tens of nanoseconds, so closer knots would only add noise. */
#define KNOT_SPACING_NS NS_PER_S
#define FARTHEST_NS 1e18

void timebase_add(struct timebase *timebase, uint64_t ticks, int64_t host_ns)
{
	size_t count = timebase->knots.count;
	const struct time_knot *knots = timebase->knots.items;

	if (count && (ticks <= knots[count - 1].ticks || host_ns <= knots[count - 1].host_ns))
		return;
	if (count > 1 && knots[count - 1].host_ns - knots[count - 2].host_ns < KNOT_SPACING_NS)
		count = --timebase->knots.count;

	struct time_knot *knot = vector_push(&timebase->knots);

	timebase->segment_ticks = 0;
	*knot = (struct time_knot){ticks, host_ns, 1};
	if (count)
		knot->ns_per_tick = knot[-1].ns_per_tick =
			(double)(host_ns - knot[-1].host_ns) / (double)(ticks - knot[-1].ticks);
}

/* Only a segment that needs none of timebase_search()'s guards is kept. */
static void enter_segment(struct timebase *timebase, size_t at)
{
	const struct time_knot *knot = &timebase->knots.items[at];
	uint64_t ticks = at + 1 < timebase->knots.count ? knot[1].ticks - knot->ticks : 0;
	bool is_plain = knot->ticks && ticks <= INT64_MAX &&
			fabs((double)ticks * knot->ns_per_tick) < FARTHEST_NS;

	timebase->current = at;
	timebase->segment = *knot;
	timebase->segment.host_ns -= timebase->knots.items->host_ns;
	timebase->segment_ticks = is_plain ? ticks : 0;
}

int64_t timebase_search(struct timebase *timebase, uint64_t ticks)
{
	const struct time_knot *knots = timebase->knots.items;
	size_t at = timebase->current;

	if (!ticks)
		return RECORD_NULL;
	while (at && ticks < knots[at].ticks)
		at--;
	while (at + 1 < timebase->knots.count && ticks >= knots[at + 1].ticks)
		at++;
	enter_segment(timebase, at);

	double since_ns = (double)(int64_t)(ticks - knots[at].ticks) * knots[at].ns_per_tick;

	if (since_ns > FARTHEST_NS || since_ns < -FARTHEST_NS)
		since_ns = since_ns > 0 ? FARTHEST_NS : -FARTHEST_NS;
	return timebase->segment.host_ns + (int64_t)since_ns;
}
