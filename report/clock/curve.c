#include "report/clock/curve.h"

#include <math.h>

#include "report/clock/link.h"

static double width(const struct knot *early, const struct knot *late, enum axis axis)
{
	return late->time_ns[axis] - early->time_ns[axis];
}

void curve_extend(struct curve *curve, struct knot knot)
{
	if (curve->knots.count) {
		const struct knot *last = &curve->knots.items[curve->knots.count - 1];
		double host_ns = width(last, &knot, AXIS_HOST);
		double timeline_ns = width(last, &knot, AXIS_TIMELINE);

		if (host_ns <= timeline_ns / 2 || host_ns >= timeline_ns * 2)
			return;
	}
	*vector_push(&curve->knots) = knot;
}

bool curve_rises(const struct curve *curve)
{
	for (size_t index = 1; index < curve->knots.count; index++) {
		const struct knot *knot = &curve->knots.items[index];

		if (!(width(knot - 1, knot, AXIS_HOST) > 0 &&
		      width(knot - 1, knot, AXIS_TIMELINE) > 0))
			return false;
	}
	return true;
}

/* The last knot that is not after the time, or else the first. */
static size_t find_segment(const struct curve *curve, enum axis axis, double time_ns)
{
	size_t low = 0;

	for (size_t count = curve->knots.count; count > 1; count -= count / 2)
		if (curve->knots.items[low + count / 2].time_ns[axis] <= time_ns)
			low += count / 2;
	return low;
}

double curve_map(struct curve *curve, enum axis from, double time_ns)
{
	if (!curve->knots.count)
		return time_ns;

	const struct knot *last = &curve->knots.items[curve->knots.count - 1];
	const struct knot *knot = &curve->knots.items[curve->segment];

	if (time_ns < knot->time_ns[from] || (knot < last && time_ns >= knot[1].time_ns[from])) {
		curve->segment = find_segment(curve, from, time_ns);
		knot = &curve->knots.items[curve->segment];
	}

	double since_ns = time_ns - knot->time_ns[from];

	if (since_ns > 0 && knot < last)
		since_ns *= width(knot, knot + 1, !from) / width(knot, knot + 1, from);
	return knot->time_ns[!from] + since_ns;
}

/* Within a segment, the error is that of its knots, and what wander adds to a straight line. */
static double error_in_segment(const struct knot *knot, double start_ns, double end_ns)
{
	double width_ns = width(knot, knot + 1, AXIS_HOST);
	double first_ns = fmax(start_ns - knot->time_ns[AXIS_HOST], 0);
	double last_ns = fmin(end_ns - knot->time_ns[AXIS_HOST], width_ns);
	double rise = (knot[1].error_ns - knot->error_ns) / width_ns;
	double most_bent_ns = fmin(fmax(width_ns / 2, first_ns), last_ns);

	if (first_ns > last_ns)
		return 0;
	return knot->error_ns + fmax(rise * first_ns, rise * last_ns) +
	       MAX_WANDER / 2 * most_bent_ns * (width_ns - most_bent_ns);
}

double curve_error(const struct curve *curve, double start_ns, double end_ns)
{
	if (!curve->knots.count)
		return 0;

	const struct knot *first = curve->knots.items;
	const struct knot *last = first + curve->knots.count - 1;
	double error_ns = 0;

	if (start_ns <= first->time_ns[AXIS_HOST])
		error_ns = first->error_ns + MAX_DRIFT * (first->time_ns[AXIS_HOST] - start_ns);
	if (end_ns >= last->time_ns[AXIS_HOST])
		error_ns = fmax(error_ns,
				last->error_ns + MAX_DRIFT * (end_ns - last->time_ns[AXIS_HOST]));
	for (const struct knot *knot = first; knot < last; knot++)
		error_ns = fmax(error_ns, error_in_segment(knot, start_ns, end_ns));
	return error_ns;
}
