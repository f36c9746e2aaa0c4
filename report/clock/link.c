/* Call the second clock's reading less the first's the lead. A trip says that at its departure the
 * lead was at most its apparent length. This file makes a ceiling for all times of such points.
 *
 * Sifting drops each trip that its two neighbours imply: the lead cannot bend faster than
 * MAX_WANDER, so it stays near their chord. What is left is the fastest trips, whatever the drift.
 * If they are still too many they are thinned, which makes the ceiling higher but never false.
 *
 * Each trip that is left becomes a corner. Trips the other way are floors under the lead, and a
 * floor before or after a corner limits how steeply the lead can rise on its other side. Corners
 * then hand their limits on to their neighbours. The ceiling at a time is the least of three: the
 * chord between the corners around it, and what each of the two allows by itself.
 *
 * A link always has a trip. After a sift, its trips depart at strictly rising times, and so the
 * corners lie.
 *
 * A sift sorts, and is due whenever the trips have doubled, so adding one costs O(log n) on
 * average. Preparing costs O(n log n), and a look-up O(log n).
 */
#include "report/clock/link.h"

#include <assert.h>
#include <math.h>
#include <stdbool.h>

enum {
	SIFT_BATCH = 32,
};

static int by_departure(const void *left, const void *right)
{
	const struct trip *first = left;
	const struct trip *second = right;

	if (first->sent_ns != second->sent_ns)
		return first->sent_ns < second->sent_ns ? -1 : 1;
	return (first->length_ns > second->length_ns) - (first->length_ns < second->length_ns);
}

/* Between two ceilings, the lead can rise above their chord only as far as wander bends it. */
static double ceiling_between(struct trip early, struct trip late, double time_ns)
{
	double since_ns = time_ns - early.sent_ns;
	double until_ns = late.sent_ns - time_ns;

	return early.length_ns +
	       (late.length_ns - early.length_ns) * since_ns / (since_ns + until_ns) +
	       MAX_WANDER / 2 * since_ns * until_ns;
}

/* What is left is a lower convex hull: the fastest trips, whatever the drift. */
static size_t drop_implied(struct trip *trips, size_t count)
{
	size_t kept = 0;

	for (size_t index = 0; index < count; index++) {
		struct trip next = trips[index];

		if (kept && trips[kept - 1].sent_ns == next.sent_ns)
			continue;
		while (kept > 1 &&
		       ceiling_between(trips[kept - 2], next, trips[kept - 1].sent_ns) <=
			       trips[kept - 1].length_ns)
			kept--;
		trips[kept++] = next;
	}
	return kept;
}

/* Keeps both ends, and spreads the rest evenly in time, so that early trips are not thinned more
 * often than late ones. */
static size_t thin(struct trip *trips, size_t count, size_t wanted)
{
	double gap_ns = (trips[count - 1].sent_ns - trips[0].sent_ns) / (double)wanted;
	size_t kept = 1;

	for (size_t index = 1; index < count; index++)
		if (index == count - 1 || trips[index].sent_ns - trips[kept - 1].sent_ns >= gap_ns)
			trips[kept++] = trips[index];
	return kept;
}

void link_sift(struct link *link, size_t max_trips)
{
	qsort(link->trips.items, link->trips.count, sizeof(struct trip), by_departure);
	link->trips.count = drop_implied(link->trips.items, link->trips.count);
	if (link->trips.count > max_trips)
		link->trips.count = thin(link->trips.items, link->trips.count, max_trips);
	link->sifted_count = link->trips.count;
	for (size_t index = 1; index < link->trips.count; index++)
		assert(link->trips.items[index - 1].sent_ns < link->trips.items[index].sent_ns);
}

void link_add(struct link *link, struct trip trip, size_t max_trips)
{
	*vector_push(&link->trips) = trip;
	if (link->trips.count >= 2 * link->sifted_count + SIFT_BATCH)
		link_sift(link, max_trips);
}

/* A trip the other way is a floor under the lead. With the corner's ceiling, it limits the slope
 * on the corner's far side. */
static void limit_slope(struct corner *corner, struct trip back)
{
	double apart_ns = corner->time_ns - (back.sent_ns + back.length_ns);

	if (apart_ns == 0)
		return;

	double slope =
		(corner->max_lead_ns + back.length_ns) / apart_ns + MAX_WANDER / 2 * apart_ns;

	if (apart_ns > 0)
		corner->max_slope = fmax(fmin(corner->max_slope, slope), -MAX_DRIFT);
	else
		corner->min_slope = fmin(fmax(corner->min_slope, slope), MAX_DRIFT);
}

/* Tries every trip near `nearest`, and ever fewer further away. */
static void limit_slopes(struct corner *corner, const struct link *reverse, size_t nearest)
{
	const struct trip *trips = reverse->trips.items;
	size_t count = reverse->trips.count;

	for (size_t step = 0; step < count; step += 1 + step / 4) {
		if (step <= nearest)
			limit_slope(corner, trips[nearest - step]);
		if (nearest + step < count)
			limit_slope(corner, trips[nearest + step]);
	}
}

/* The ceiling that one corner alone gives. */
static double ceiling_from(const struct corner *corner, double time_ns)
{
	double apart_ns = time_ns - corner->time_ns;
	double slope = apart_ns > 0 ? corner->max_slope : corner->min_slope;

	return corner->max_lead_ns + fmin(slope * apart_ns + MAX_WANDER / 2 * apart_ns * apart_ns,
					  MAX_DRIFT * fabs(apart_ns));
}

static void inherit(struct corner *corner, const struct corner *neighbour)
{
	double change = MAX_WANDER * fabs(corner->time_ns - neighbour->time_ns);

	corner->max_lead_ns = fmin(corner->max_lead_ns, ceiling_from(neighbour, corner->time_ns));
	corner->max_slope = fmin(corner->max_slope, neighbour->max_slope + change);
	corner->min_slope = fmax(corner->min_slope, neighbour->min_slope - change);
}

void link_prepare(struct link *link, const struct link *reverse)
{
	size_t nearest = 0;

	assert(link->trips.count && link->sifted_count == link->trips.count);
	assert(!reverse || (reverse->from == link->to && reverse->to == link->from &&
			    reverse->sifted_count == reverse->trips.count));
	link->corners.count = 0;
	vector_for_each(trip, &link->trips) {
		struct corner *corner = vector_push(&link->corners);

		*corner = (struct corner){trip->sent_ns, trip->length_ns, -MAX_DRIFT, MAX_DRIFT};
		if (!reverse)
			continue;
		while (nearest + 1 < reverse->trips.count &&
		       reverse->trips.items[nearest].sent_ns < trip->sent_ns + trip->length_ns)
			nearest++;
		limit_slopes(corner, reverse, nearest);
	}

	struct corner *corners = link->corners.items;

	for (size_t index = 1; index < link->corners.count; index++)
		inherit(&corners[index], &corners[index - 1]);
	for (size_t index = link->corners.count - 1; index > 0; index--)
		inherit(&corners[index - 1], &corners[index]);
}

double link_ceiling(const struct link *link, double time_ns)
{
	assert(link->corners.count);

	const struct corner *early = link->corners.items;
	const struct corner *late = early + link->corners.count - 1;

	if (time_ns <= early->time_ns || time_ns >= late->time_ns)
		return ceiling_from(time_ns <= early->time_ns ? early : late, time_ns);
	while (late - early > 1) {
		const struct corner *middle = early + (late - early) / 2;

		*(middle->time_ns <= time_ns ? &early : &late) = middle;
	}
	return fmin(fmin(ceiling_from(early, time_ns), ceiling_from(late, time_ns)),
		    ceiling_between((struct trip){early->time_ns, early->max_lead_ns},
				    (struct trip){late->time_ns, late->max_lead_ns}, time_ns));
}

void link_free(struct link *link)
{
	free(link->trips.items);
	free(link->corners.items);
}
