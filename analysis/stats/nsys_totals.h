/* Adds up the selected events by nsys's rules, for the reports that have its names: an event counts
 * whole, a loop of polls once, and an open NVTX range ends with the last NVTX event. */
#pragma once

#include "analysis/stats/selection.h"

/* Has the table nsys_sums (name_id, events, total_ns, min_ns, max_ns) made when a query first names
 * it, and gives the connection the aggregates median_ns(name_id) and stddev_ns(name_id). */
struct nsys_totals *nsys_totals_offer(struct selection *selection);
void nsys_totals_free(struct nsys_totals *totals);
