/* What a thread's wait cost its rank. Only recorded time counts, and a moment in which several of
 * the rank's threads wait is shared equally among them. So a rank's waits together never cost more
 * than its recorded time. */
#pragma once

#include "analysis/waits.h"

struct rank_waits *rank_waits_new(const struct model *model, const struct waits *waits);
void rank_waits_free(struct rank_waits *all);

/* What `part_ns` of the wait cost. */
int64_t rank_waits_cost_ns(const struct rank_waits *all, const struct wait *wait, int64_t part_ns);
