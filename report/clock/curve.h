/* A rising, piecewise linear map between a domain's time and a timeline, with its error. Beyond
 * its ends the two run at one rate, and an empty curve changes nothing. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

enum axis {
	AXIS_HOST,
	AXIS_TIMELINE,
};

struct knot {
	double time_ns[2]; /* by axis */
	double error_ns;
};

struct curve {
	VECTOR(struct knot) knots;
	size_t segment; /* where the last look-up fell; the next mostly falls there too */
};

/* Appends a knot, unless that would make the curve stall or leap. */
void curve_extend(struct curve *curve, struct knot knot);

/* Whether each knot is later than the one before, on both axes. */
bool curve_rises(const struct curve *curve);

/* Takes a time on that axis to the other. */
double curve_map(struct curve *curve, enum axis from, double time_ns);

/* A bound on the error between two host times. */
double curve_error(const struct curve *curve, double start_ns, double end_ns);
