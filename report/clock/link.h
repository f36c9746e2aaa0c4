/* What the trips from one clock domain to another say of the two clocks.
 *
 * A trip is any two moments of which one came first: a probe's departure and arrival, a send and
 * its receive. The second clock's lead over the first, at the departure, is then at most the trip's
 * apparent length. Two assumptions about clocks extend that into a ceiling at all times. */
#pragma once

#include "base/memory.h"

/* Two clocks' rates differ by at most 500 ppm, which is as much as NTP can correct. */
#define MAX_DRIFT 500e-6
/* That difference changes by at most 0.1 ppm a second (here: a nanosecond), as a crystal warms. */
#define MAX_WANDER 1e-16

struct trip {
	double sent_ns;	  /* by the first clock */
	double length_ns; /* arrival by the second clock, minus sent_ns */
};

/* Bounds on the lead and on its slope, at the time of a trip. */
struct corner {
	double time_ns;
	double max_lead_ns;
	double min_slope;
	double max_slope;
};

struct link {
	int from;
	int to;
	int reverse; /* the index of the link the other way, or -1 */
	VECTOR(struct trip) trips;
	size_t sifted_count;
	VECTOR(struct corner) corners;
};

/* Keeps only trips that tighten the ceiling, and of those about `max_trips`. */
void link_add(struct link *link, struct trip trip, size_t max_trips);
void link_sift(struct link *link, size_t max_trips);

/* Readies link_ceiling(). Both links have been sifted; `reverse` may be NULL. */
void link_prepare(struct link *link, const struct link *reverse);

/* The most that the second clock can be ahead when the first shows `time_ns`. */
double link_ceiling(const struct link *link, double time_ns);

void link_free(struct link *link);
