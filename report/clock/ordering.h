/* Finds the pairs of moments in a merged report of which MPI guarantees that one came first. */
#pragma once

#include <sqlite3.h>

#include "report/clock/graph.h"

struct moment {
	int domain;
	int64_t time_ns; /* on the report's timeline */
};

struct ordering {
	sqlite3 *report;
	struct clock_graph *graph;
	void (*visit)(void *context, struct moment first, struct moment second);
	void *context;
};

/* Visits starts with the ends that waited for them, in other domains. A large run is sampled. */
int ordering_visit_collectives(const struct ordering *ordering);
