/* Places every clock of a graph on the reference's time. */
#pragma once

#include "report/clock/curve.h"
#include "report/clock/graph.h"

struct placement {
	/* From the domain's time to its anchor's, and from there to the reference's. */
	struct curve curve;
	double shift_ns;
	int anchor;
	double error_ns; /* against the anchor, while the domain has tasks */
	bool contradicted;
	bool pushed;	/* one-way messages overruled the wall clock */
	bool tightened; /* messages improved on the probes */
};

struct clock_fit {
	struct placement *placements; /* by domain */
	size_t count;
	int reference;
};

/* The graph has a domain with an input. */
void fit_solve(struct clock_fit *fit, struct clock_graph *graph);
void fit_free(struct clock_fit *fit);

static inline double fit_to_timeline(struct clock_fit *fit, int domain, double time_ns)
{
	struct placement *placement = &fit->placements[domain];

	return curve_map(&placement->curve, AXIS_HOST, time_ns) + placement->shift_ns;
}

static inline double fit_to_host(struct clock_fit *fit, int domain, double time_ns)
{
	struct placement *placement = &fit->placements[domain];

	return curve_map(&placement->curve, AXIS_TIMELINE, time_ns - placement->shift_ns);
}

/* Whether the domain's error_ns holds against the reference. */
static inline bool fit_is_bounded(const struct clock_fit *fit, int domain)
{
	return fit->placements[domain].anchor == fit->reference;
}
