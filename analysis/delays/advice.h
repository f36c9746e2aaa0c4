/* What to try against a delay. It follows from the cause, and is nothing that the program does
 * already. The caller frees each text. */
#pragma once

#include "analysis/delays/delay.h"
#include "analysis/delays/extra_work.h"

/* The finding has its ranks and its place. */
/* It marks the finding as an imbalance, if it advises to spread the work. */
char *advice_for_extra_work(struct analysis *analysis, const struct delay *delay,
			    const struct extra_work *extra, struct finding *finding);

char *advice_for_progress(const struct analysis *analysis, const struct delay *delay);

/* For work that is even, but not done at the same time. */
char *advice_for_order(const struct analysis *analysis, const struct delay *delay);
