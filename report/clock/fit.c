/* Places every clock on one timeline, and says how wrong that can be.
 *
 * The input is a graph (graph.h). Its nodes are clock domains. A link from one to another holds
 * trips: pairs of moments, such as a probe's departure and arrival, of which the first is known to
 * have come first. No symmetry of the network is assumed, only that nothing arrives before it left.
 *
 * The method has four steps.
 *
 * 1. The trips of each link become a ceiling: for any time, the most that the second clock can be
 *    ahead of the first (link.c).
 * 2. Domains that reach each other by links both ways form a group (groups.c), in which each clock
 *    is bounded from both sides. One member, the anchor, lends the group its time. The anchor of
 * the group that has the most domains with events is the reference.
 * 3. Each group is solved at the instants of its trips (instant.c), and for each member a curve is
 *    drawn through the results (curve.c). The instants are on the anchor's time, and it takes
 * curves to find them. So two rough passes come before the last.
 * 4. Groups are set against each other by their wall clocks. Where a one-way link between two would
 *    then have a trip arrive early, the receiving group is moved later as a whole.
 *
 * These hold for any input, and are asserted:
 *
 * - Each domain is in one group, and an anchor's own time is not changed within its group.
 * - A curve rises on both axes. So the events of one clock keep their order.
 * - The reference is not shifted.
 * - The links between groups form no cycle, so step 4 ends.
 *
 * If the clocks keep to the limits on drift and wander in link.h, then a domain's `error_ns` bounds
 * its distance from its anchor's true time. And since a ceiling is concave between its corners, the
 * straight segments of a curve that has a knot for each trip stay under it: no trip arrives before
 * it left. Real clocks and damaged files can break those limits. That is no failure: the bounds are
 * widened until they agree, and the domain is marked `contradicted`. Between groups there is no
 * bound.
 *
 * The time is about that of a few visits to each link for each knot, and the memory 24 bytes for
 * each knot of each domain. MAX_LOOK_UPS limits both by taking fewer knots, which makes the bounds
 * wider.
 */
#include "report/clock/fit.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

#include "report/clock/groups.h"

enum {
	ROUGH_KNOTS = 32,
	/* Knots times links: bounds the time and the memory that a large run takes. */
	MAX_LOOK_UPS = 8 << 20,
};

#define MIN_KNOT_GAP_NS 10e3
/* For ceilings that were looked up at an estimated time, and for turning ticks into host time. */
#define ERROR_FACTOR 1.01
#define ERROR_MARGIN_NS 100.0

typedef VECTOR(double) time_list;

static int by_value(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

/* Sorts the times, and keeps the first, the last and about `wanted` in all. */
static void thin_times(time_list *times, size_t wanted)
{
	size_t stride = times->count / wanted + 1;
	size_t kept = 1;

	if (!times->count)
		return;
	qsort(times->items, times->count, sizeof(double), by_value);
	for (size_t index = 1; index < times->count; index++)
		if ((index % stride == 0 || index == times->count - 1) &&
		    times->items[index] - times->items[kept - 1] >= MIN_KNOT_GAP_NS)
			times->items[kept++] = times->items[index];
	times->count = kept;
}

/* The times of the group's trips and the ends of its tasks, by the curves so far. */
static void list_times(struct clock_fit *fit, const struct clock_graph *graph,
		       const struct clock_group *group, time_list *times)
{
	vector_for_each(member, &group->members) {
		const struct clock_domain *domain = &graph->domains.items[*member];

		if (!domain->name)
			continue;
		*vector_push(times) = fit_to_timeline(fit, *member, domain->start_ns);
		*vector_push(times) = fit_to_timeline(fit, *member, domain->end_ns);
	}
	vector_for_each(index, &group->links) {
		const struct link *link = &graph->links.items[*index];

		vector_for_each(trip, &link->trips)
			*vector_push(times) = fit_to_timeline(fit, link->from, trip->sent_ns);
	}
}

static void draw_curves(struct clock_fit *fit, struct instant *instant,
			const struct clock_group *group, size_t knot_count)
{
	time_list times = {0};

	list_times(fit, instant->graph, group, &times);
	thin_times(&times, knot_count);
	vector_for_each(member, &group->members) {
		struct placement *placement = &fit->placements[*member];

		free(placement->curve.knots.items);
		*placement = (struct placement){.anchor = group->anchor};
		vector_reserve(&placement->curve.knots, times.count);
	}
	vector_for_each(time_ns, &times) {
		instant_solve(instant, group, *time_ns);
		vector_for_each(member, &group->members) {
			const struct instant_clock *clock = &instant->clocks[*member];
			struct knot knot = {{*time_ns + clock->lead_ns, *time_ns}, clock->error_ns};

			if (*member == group->anchor)
				continue;
			curve_extend(&fit->placements[*member].curve, knot);
			fit->placements[*member].contradicted |= clock->contradicted;
		}
	}
	free(times.items);
}

static void fit_group(struct clock_fit *fit, struct instant *instant,
		      const struct clock_group *group)
{
	vector_for_each(member, &group->members)
		fit->placements[*member].anchor = group->anchor;
	assert(group->links.count >= group->members.count || group->members.count == 1);
	if (!group->links.count)
		return;
	draw_curves(fit, instant, group, ROUGH_KNOTS);
	draw_curves(fit, instant, group, ROUGH_KNOTS);
	draw_curves(fit, instant, group,
		    MAX(MAX_LOOK_UPS / instant->graph->links.count, ROUGH_KNOTS));
	vector_for_each(member, &group->members) {
		const struct clock_domain *domain = &instant->graph->domains.items[*member];
		struct placement *placement = &fit->placements[*member];
		double error_ns = curve_error(&placement->curve, domain->start_ns, domain->end_ns);

		assert(curve_rises(&placement->curve));
		assert(*member != group->anchor || !placement->curve.knots.count);
		if (*member != group->anchor)
			placement->error_ns = ceil(error_ns * ERROR_FACTOR + ERROR_MARGIN_NS);
	}
}

/* A link between two groups: the second anchor's shift exceeds the first's by at least so much. */
struct precedence {
	int from;
	int to;
	double least_ns;
};

typedef VECTOR(struct precedence) precedence_list;

static void list_precedences(struct clock_fit *fit, const struct clock_graph *graph,
			     precedence_list *precedences)
{
	vector_for_each(link, &graph->links) {
		struct precedence precedence = {fit->placements[link->from].anchor,
						fit->placements[link->to].anchor, -INFINITY};

		if (precedence.from == precedence.to)
			continue;
		vector_for_each(trip, &link->trips) {
			double sent_ns = fit_to_timeline(fit, link->from, trip->sent_ns);
			double arrived_ns =
				fit_to_timeline(fit, link->to, trip->sent_ns + trip->length_ns);

			precedence.least_ns = fmax(precedence.least_ns, ceil(sent_ns - arrived_ns));
		}
		*vector_push(precedences) = precedence;
	}
}

/* Moves receivers later until nothing arrives early. Each sweep settles one more link of any path.
 */
static void push_receivers(const precedence_list *precedences, double *shifts_ns)
{
	size_t sweeps = 0;

	for (bool moved = true; moved; sweeps++) {
		assert(sweeps <= precedences->count);
		moved = false;
		vector_for_each(each, precedences)
			if (shifts_ns[each->to] < shifts_ns[each->from] + each->least_ns) {
				shifts_ns[each->to] = shifts_ns[each->from] + each->least_ns;
				moved = true;
			}
	}
}

static double wall_shift(const struct clock_fit *fit, const struct clock_graph *graph, int anchor)
{
	return (double)wrapping_difference(graph->domains.items[anchor].wall_at_base_ns,
					   graph->domains.items[fit->reference].wall_at_base_ns);
}

static void place_groups(struct clock_fit *fit, const struct clock_graph *graph)
{
	AUTO_FREE double *shifts_ns = allocate(fit->count, sizeof(double));
	AUTO_FREE bool *linked = allocate(fit->count, sizeof(bool));
	precedence_list precedences = {0};

	for (size_t domain = 0; domain < fit->count; domain++)
		shifts_ns[domain] = wall_shift(fit, graph, (int)domain);
	list_precedences(fit, graph, &precedences);
	push_receivers(&precedences, shifts_ns);
	vector_for_each(each, &precedences)
		linked[each->from] = linked[each->to] = true;
	for (size_t domain = 0; domain < fit->count; domain++) {
		struct placement *placement = &fit->placements[domain];
		int anchor = placement->anchor;
		double by_wall_ns = wall_shift(fit, graph, anchor);

		/* If the reference was pushed, the groups with links move back instead. */
		placement->shift_ns =
			linked[anchor] ? shifts_ns[anchor] - shifts_ns[fit->reference] : by_wall_ns;
		placement->pushed = placement->shift_ns != by_wall_ns;
	}
	free(precedences.items);
}

void fit_solve(struct clock_fit *fit, struct clock_graph *graph)
{
	struct clock_groups groups;
	struct instant instant;

	assert(graph->domains.count);
	graph_prepare(graph);
	groups_find(&groups, graph);
	instant_init(&instant, graph);
	*fit = (struct clock_fit){allocate(graph->domains.count, sizeof(struct placement)),
				  graph->domains.count, groups.reference};
	vector_for_each(group, &groups.list)
		fit_group(fit, &instant, group);
	place_groups(fit, graph);
	assert(fit_is_bounded(fit, fit->reference) &&
	       fit->placements[fit->reference].shift_ns == 0);
	instant_free(&instant);
	groups_free(&groups);
}

void fit_free(struct clock_fit *fit)
{
	for (size_t domain = 0; domain < fit->count; domain++)
		free(fit->placements[domain].curve.knots.items);
	free(fit->placements);
	*fit = (struct clock_fit){0};
}
