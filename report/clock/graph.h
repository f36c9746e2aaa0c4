/* All that is known of a run's clocks: the domains, and the links between them.
 *
 * A time here is a domain's host time minus its `base_ns`, so a double holds it to the nanosecond
 * however long the host has been up. */
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "report/clock/link.h"

enum direction {
	OUTWARD,
	INWARD,
};

struct clock_domain {
	int64_t base_ns;
	int64_t probe_weight; /* greatest where most probes meet; 0 without probes */
	VECTOR(int) links[2]; /* by direction */
	/* The rest is known only of a domain that has an input. Others just pass trips on. */
	char *name;
	char *host;
	bool has_events;
	double start_ns; /* of its first task */
	double end_ns;
	int64_t wall_at_base_ns;
};

struct clock_graph {
	VECTOR(struct clock_domain) domains;
	VECTOR(struct link) links;
	struct map domain_numbers;
	struct map link_numbers;
};

/* Wraps round, since a damaged file may hold any number. */
static inline int64_t wrapping_difference(int64_t left, int64_t right)
{
	return (int64_t)((uint64_t)left - (uint64_t)right);
}

/* The link's other end, for one who follows it in that direction. */
static inline int link_far_end(const struct link *link, enum direction direction)
{
	return direction == OUTWARD ? link->to : link->from;
}

/* The index of the domain with that clock_domain_id(). A new one gets `host_ns` as its base. */
int graph_domain(struct clock_graph *graph, uint64_t id, int64_t host_ns);

/* The same, but -1 for one that is not there. */
int graph_find_domain(struct clock_graph *graph, uint64_t id);

double graph_time(const struct clock_graph *graph, int domain, int64_t host_ns);

void graph_add_trip(struct clock_graph *graph, int from, double sent_ns, int to, double arrived_ns);

/* Whether the link exists, or one of its ends has few. Adding only such trips keeps a job in which
 * all talk to all from making a link, of about a kilobyte, for each pair of hosts. */
bool graph_has_room(const struct clock_graph *graph, int from, int to);

/* Readies every link for link_ceiling(). */
void graph_prepare(struct clock_graph *graph);

void graph_free(struct clock_graph *graph);
