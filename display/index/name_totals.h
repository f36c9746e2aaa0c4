/* How often each name occurs among some events, and for how long. All zeros is empty. */
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "display/index/piece.h"

/* Pages of the cache hold arrays of these. */
struct name_total {
	int64_t name_id;
	int64_t calls;
	int64_t total_ns; /* within the span that was asked for */
	int64_t uncut_ns; /* these are of the events' whole lengths */
	int64_t min_ns;
	int64_t max_ns;
};

struct name_totals {
	VECTOR(struct name_total) names;
	struct map places; /* in `names`, of those that are not looked for in turn */
};

struct name_total total_of_event(const struct piece *event, int64_t from, int64_t to);

bool name_totals_have(const struct name_totals *totals, int64_t name_id);
void name_totals_add(struct name_totals *totals, const struct name_total *more);
void name_totals_clear(struct name_totals *totals);
