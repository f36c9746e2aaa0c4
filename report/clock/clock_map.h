/* Takes the times of one of a merge's inputs to the merged timeline. It needs nothing else, so a
 * copy serves another thread or host. */
#pragma once

#include <stdint.h>
#include <sys/param.h>

#include "report/clock/curve.h"

/* Keeps the times of a damaged file from overflowing. */
#define FURTHEST_NS 4e18

struct clock_map {
	int domain;
	double origin_ns; /* the domain's time at the input's time 0 */
	struct curve curve;
	double shift_ns; /* from the curve's timeline to the fit's */
	double zero_ns;	 /* the report's time 0 on that */
};

/* A time by a domain's own clock, which no fit changes. */
struct host_moment {
	int64_t domain;
	int64_t time_ns;
};

static inline int64_t clock_whole_ns(double time_ns)
{
	return (int64_t)MAX(MIN(time_ns, FURTHEST_NS), -FURTHEST_NS);
}

static inline struct host_moment clock_map_moment(const struct clock_map *map, int64_t time)
{
	return (struct host_moment){map->domain, clock_whole_ns(map->origin_ns + (double)time)};
}

/* It never decreases as `time` grows. */
static inline int64_t clock_map_time(struct clock_map *map, int64_t time)
{
	double time_ns = map->origin_ns + (double)time;

	if (map->curve.knots.count)
		time_ns = curve_map(&map->curve, AXIS_HOST, time_ns);
	return clock_whole_ns(time_ns + map->shift_ns - map->zero_ns);
}
