/* Divides the domains into groups, within which every clock is bounded from both sides. */
#pragma once

#include "report/clock/instant.h"

struct clock_groups {
	VECTOR(struct clock_group) list;
	int *of_domain;
	int reference; /* the domain that anchors the largest group */
};

void groups_find(struct clock_groups *groups, const struct clock_graph *graph);
void groups_free(struct clock_groups *groups);
