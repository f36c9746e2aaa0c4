/* The periods at which a sequence repeats: those of inner loops, of the time step, and of what is
 * done every so many steps. Each has a marker whose rounds are mostly alike. */
#pragma once

#include "analysis/iterations/marker.h"

enum {
	EDGE_MARKS = 2, /* so many more or fewer may be of start-up and shut-down */
};

struct level {
	struct marker marker;
	size_t count; /* of its marks */
	size_t first_place;
	struct usual_round usual;
	size_t votes; /* how many markers occur just as often */
	/* Its rounds with fewer tokens or less work than those nearby, and with far less. */
	size_t short_count;
	size_t tiny_count;
	/* Of its rounds that are like one of the two before: */
	size_t alike_count;
	struct stretch extent;
	size_t covered_places;
	int64_t covered_ns; /* their work, without what is out of line with those two */
};

typedef VECTOR(struct level) level_list;

/* The most frequent first. `marks` is used as room. */
level_list levels_find(const struct sequence *sequence, struct stretch window, struct marks *marks);
