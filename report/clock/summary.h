/* Tells a report's reader how its clocks were placed, and how far they can be trusted. */
#pragma once

#include <sqlite3.h>

#include "report/clock/fit.h"

/* Messages that were received before they were sent, by the report's timeline. */
struct early_messages {
	int64_t count;
	int64_t worst_ns;
	int64_t first_ns;
	int64_t last_ns;
};

/* `zero_ns` is the report's time 0 on the fit's timeline. */
int summary_store(sqlite3 *report, const struct clock_graph *graph, struct clock_fit *fit,
		  double zero_ns, const struct early_messages *early);
