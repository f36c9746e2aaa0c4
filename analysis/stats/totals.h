/* Adds up the selected events in one pass, so that a report groups a few rows and not millions.
 * It makes the temporary view `totals`, with a row for each name in each thread:
 *
 *     the columns of _names, and process_id, step, rank, program
 *     events, calls   finished ones; a folded polling event is several calls
 *     unfinished      events whose end was not seen; they add no time
 *     total_ns, min_ns, max_ns
 *     cell            for the aggregates median_ns(cell) and stddev_ns(cell), under nsys's rules
 */
#pragma once

#include "analysis/stats/selection.h"

enum totals_rules {
	TOTALS_OWN,  /* an event is cut to the chosen time, and sparse polls add no time */
	TOTALS_NSYS, /* it counts whole, and an open range ends with the last NVTX event */
};

struct totals *totals_new(sqlite3 *db, const struct selection *selection, enum totals_rules rules);

/* Also drops the view. */
void totals_free(struct totals *totals);
