/* Works out what every clock of a group showed at one instant.
 *
 * Each link says that one clock leads another by at most so much. The shortest path from the anchor
 * to a domain is then the most that it can lead the anchor, and the shortest path back the most
 * that it can lag. So probes, messages, chains of references and one-way rings are a single case.
 */
#pragma once

#include "report/clock/graph.h"

/* Domains with a path of links from each to every other. */
struct clock_group {
	int anchor; /* the member whose time is the group's timeline */
	VECTOR(int) members;
	VECTOR(int) links; /* those between members */
};

struct instant_clock {
	double lead_ns; /* the estimate; the next instant starts from it */
	double error_ns;
	bool contradicted; /* no reading agrees with all the links */
	/* The solver's own. */
	double former_lead_ns;
	double distance_ns[2];
	bool queued;
};

struct instant {
	const struct clock_graph *graph;
	struct instant_clock *clocks; /* by domain */
	double *ceilings_ns;	      /* by link; infinite between groups */
	int *queue;
};

void instant_init(struct instant *instant, const struct clock_graph *graph);
void instant_free(struct instant *instant);

/* Sets the members' clocks for the instant at which the anchor shows `time_ns`. */
void instant_solve(struct instant *instant, const struct clock_group *group, double time_ns);
