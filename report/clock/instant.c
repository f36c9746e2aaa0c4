/* The ceilings at one instant are constraints of the form "this clock leads that one by at most so
 * much", which shortest paths solve. A round has four steps:
 *
 * 1. Look each link's ceiling up, at the time that its first clock is estimated to show.
 * 2. Where a link and its reverse contradict each other, raise those two.
 * 3. Find the shortest paths from the anchor and to it. A negative cycle is a contradiction among
 *    more links. Then all ceilings are raised, by twice as much each time, until none is left.
 * 4. Put each clock midway between its bounds, and then midway between its neighbours' limits.
 *
 * Step 1 needs the result of step 4, so rounds are repeated until that settles. Each leaves
 * MAX_DRIFT of the error before it, and starts from the last instant's result, so one or two mostly
 * do.
 *
 * The ceilings of links between groups are infinite, so no path leaves its group. Every member gets
 * both bounds, and the anchor's lead stays 0. A member's error is the distance to its further
 * bound, plus what step 3 had to add.
 *
 * A search visits each link a few times, and is given up as a cycle at MAX_VISITS_A_LINK.
 */
#include "report/clock/instant.h"

#include <assert.h>
#include <math.h>

enum {
	MAX_REFINEMENTS = 8,
	CENTRING_SWEEPS = 6,
	/* A search for shortest paths that takes longer than this is circling. */
	MAX_VISITS_A_LINK = 50,
};

/* Ceilings that were looked up this far from the right time are wrong by 5 ns at most. */
#define SETTLED_NS 10e3
#define FIRST_SLACK_NS 100.0
#define NEGLIGIBLE_NS 0.01

void instant_init(struct instant *instant, const struct clock_graph *graph)
{
	*instant = (struct instant){
		graph,
		allocate(graph->domains.count, sizeof(*instant->clocks)),
		allocate(graph->links.count + 1, sizeof(*instant->ceilings_ns)),
		allocate(graph->domains.count, sizeof(*instant->queue)),
	};
	for (size_t index = 0; index < graph->links.count; index++)
		instant->ceilings_ns[index] = INFINITY;
}

void instant_free(struct instant *instant)
{
	free(instant->clocks);
	free(instant->ceilings_ns);
	free(instant->queue);
}

/* Where a link and its reverse disagree, both are raised until the disagreement lies within the
 * error. Domains that do not depend on the pair are then none the worse. */
static void reconcile_pairs(struct instant *instant, const struct clock_group *group)
{
	vector_for_each(member, &group->members)
		instant->clocks[*member].contradicted = false;
	vector_for_each(index, &group->links) {
		const struct link *link = &instant->graph->links.items[*index];

		if (link->reverse < 0)
			continue;

		double gap_ns = -instant->ceilings_ns[*index] - instant->ceilings_ns[link->reverse];

		if (gap_ns <= 0)
			continue;
		instant->ceilings_ns[*index] += 1.5 * gap_ns;
		instant->ceilings_ns[link->reverse] += 1.5 * gap_ns;
		instant->clocks[link->from].contradicted = true;
		instant->clocks[link->to].contradicted = true;
	}
}

/* Bellman-Ford with a queue. Returns false if a cycle of links contradicts itself. */
static bool find_distances(struct instant *instant, const struct clock_group *group,
			   enum direction direction)
{
	const struct clock_graph *graph = instant->graph;
	struct instant_clock *clocks = instant->clocks;
	size_t most_visits = MAX_VISITS_A_LINK * group->links.count;
	size_t visits = 0;
	size_t head = 0;
	size_t tail = 0;

	vector_for_each(member, &group->members) {
		clocks[*member].distance_ns[direction] = *member == group->anchor ? 0 : INFINITY;
		clocks[*member].queued = false;
	}
	instant->queue[tail++] = group->anchor;
	while (head < tail) {
		int near = instant->queue[head++ % group->members.count];

		clocks[near].queued = false;
		vector_for_each(index, &graph->domains.items[near].links[direction]) {
			int far = link_far_end(&graph->links.items[*index], direction);
			double distance_ns =
				clocks[near].distance_ns[direction] + instant->ceilings_ns[*index];

			if (distance_ns + NEGLIGIBLE_NS >= clocks[far].distance_ns[direction])
				continue;
			if (far == group->anchor || ++visits > most_visits)
				return false;
			clocks[far].distance_ns[direction] = distance_ns;
			if (!clocks[far].queued)
				instant->queue[tail++ % group->members.count] = far;
			clocks[far].queued = true;
			assert(tail - head <= group->members.count);
		}
	}
	return true;
}

/* Returns what had to be added to every ceiling for the links to agree. */
static double find_bounds(struct instant *instant, const struct clock_group *group)
{
	double slack_ns = 0;

	while (!find_distances(instant, group, OUTWARD) ||
	       !find_distances(instant, group, INWARD)) {
		double more_ns = fmax(slack_ns, FIRST_SLACK_NS);

		vector_for_each(index, &group->links)
			instant->ceilings_ns[*index] += more_ns;
		slack_ns += more_ns;
	}
	return slack_ns;
}

/* How far a clock could move against its neighbours in that direction, all others staying. */
static double room(const struct instant *instant, int domain, enum direction direction)
{
	const struct clock_graph *graph = instant->graph;
	double room_ns = INFINITY;

	vector_for_each(index, &graph->domains.items[domain].links[direction]) {
		const struct link *link = &graph->links.items[*index];
		double lead_ns =
			instant->clocks[link->to].lead_ns - instant->clocks[link->from].lead_ns;
		double left_ns = instant->ceilings_ns[*index] - lead_ns;

		if (left_ns < room_ns)
			room_ns = left_ns;
	}
	return room_ns;
}

/* Moves each clock to the middle of its room. Returns whether any moved. */
static bool centre(struct instant *instant, const struct clock_group *group)
{
	bool moved = false;

	vector_for_each(member, &group->members) {
		if (*member == group->anchor)
			continue;

		double shift_ns =
			(room(instant, *member, INWARD) - room(instant, *member, OUTWARD)) / 2;

		instant->clocks[*member].lead_ns += shift_ns;
		moved |= fabs(shift_ns) > 1;
	}
	return moved;
}

/* The middles of the bounds agree with every link, but may leave some link no time at all, which
 * centring cures. Returns whether the estimates have settled. */
static bool estimate(struct instant *instant, const struct clock_group *group)
{
	bool settled = true;

	vector_for_each(member, &group->members) {
		struct instant_clock *clock = &instant->clocks[*member];

		clock->former_lead_ns = clock->lead_ns;
		clock->lead_ns = (clock->distance_ns[OUTWARD] - clock->distance_ns[INWARD]) / 2;
	}
	for (int sweep = 0; sweep < CENTRING_SWEEPS && centre(instant, group); sweep++)
		;
	vector_for_each(member, &group->members) {
		const struct instant_clock *clock = &instant->clocks[*member];

		settled &= fabs(clock->lead_ns - clock->former_lead_ns) < SETTLED_NS;
	}
	return settled;
}

static void look_up_ceilings(struct instant *instant, const struct clock_group *group,
			     double time_ns)
{
	vector_for_each(index, &group->links) {
		const struct link *link = &instant->graph->links.items[*index];

		instant->ceilings_ns[*index] =
			link_ceiling(link, time_ns + instant->clocks[link->from].lead_ns);
	}
}

void instant_solve(struct instant *instant, const struct clock_group *group, double time_ns)
{
	double slack_ns = 0;

	for (int round = 0; round < MAX_REFINEMENTS; round++) {
		look_up_ceilings(instant, group, time_ns);
		reconcile_pairs(instant, group);
		slack_ns = find_bounds(instant, group);
		if (estimate(instant, group))
			break;
	}
	vector_for_each(member, &group->members) {
		struct instant_clock *clock = &instant->clocks[*member];

		assert(isfinite(clock->distance_ns[OUTWARD]) &&
		       isfinite(clock->distance_ns[INWARD]));
		assert(*member != group->anchor || clock->lead_ns == 0);
		clock->error_ns = slack_ns + fmax(clock->distance_ns[OUTWARD] - clock->lead_ns,
						  clock->distance_ns[INWARD] + clock->lead_ns);
		clock->contradicted |= slack_ns > 0;
	}
}
