/* The groups are the graph's strongly connected components. From each domain that has no group yet,
 * one search follows the links and one goes against them; what both reach is its group.
 *
 * Probes go both ways, so nearly every run is one group, which takes two passes over the links.
 * With one-way messages alone, each domain may be a group and cost a pass.
 */
#include "report/clock/groups.h"

#include <assert.h>

enum {
	NO_GROUP = -1,
};

typedef VECTOR(int) domain_list;

/* Errors are stated against the anchor, so they are least if it is where the trips meet. */
static bool is_better_anchor(const struct clock_domain *one, const struct clock_domain *other)
{
	size_t one_links = one->links[OUTWARD].count + one->links[INWARD].count;
	size_t other_links = other->links[OUTWARD].count + other->links[INWARD].count;

	if (!one->name != !other->name)
		return one->name;
	if (one->probe_weight != other->probe_weight)
		return one->probe_weight > other->probe_weight;
	if (one_links != other_links)
		return one_links > other_links;
	return one->end_ns - one->start_ns > other->end_ns - other->start_ns;
}

/* Lists the domains without a group that `start` reaches, and marks them with start + 1. */
static void reach(const struct clock_groups *groups, const struct clock_graph *graph, int start,
		  enum direction direction, int *marks, domain_list *reached)
{
	reached->count = 0;
	*vector_push(reached) = start;
	marks[start] = start + 1;
	for (size_t next = 0; next < reached->count; next++)
		vector_for_each(index,
				&graph->domains.items[reached->items[next]].links[direction]) {
			int far = link_far_end(&graph->links.items[*index], direction);

			if (groups->of_domain[far] == NO_GROUP && marks[far] != start + 1) {
				marks[far] = start + 1;
				*vector_push(reached) = far;
			}
		}
}

static void join(struct clock_groups *groups, const struct clock_graph *graph, int domain)
{
	struct clock_group *group = &groups->list.items[groups->list.count - 1];

	assert(groups->of_domain[domain] == NO_GROUP);
	groups->of_domain[domain] = (int)groups->list.count - 1;
	*vector_push(&group->members) = domain;
	if (is_better_anchor(&graph->domains.items[domain], &graph->domains.items[group->anchor]))
		group->anchor = domain;
}

static void choose_reference(struct clock_groups *groups, const struct clock_graph *graph)
{
	const struct clock_domain *domains = graph->domains.items;
	int most = -1;

	vector_for_each(group, &groups->list) {
		int with_events = 0;

		vector_for_each(member, &group->members)
			with_events += domains[*member].has_events;
		if (with_events > most ||
		    (with_events == most &&
		     is_better_anchor(&domains[group->anchor], &domains[groups->reference]))) {
			most = with_events;
			groups->reference = group->anchor;
		}
	}
}

void groups_find(struct clock_groups *groups, const struct clock_graph *graph)
{
	int count = (int)graph->domains.count;
	AUTO_FREE int *reached_outward = allocate(graph->domains.count, sizeof(int));
	AUTO_FREE int *reached_inward = allocate(graph->domains.count, sizeof(int));
	domain_list reached = {0};

	*groups = (struct clock_groups){.of_domain = allocate(graph->domains.count, sizeof(int))};
	for (int domain = 0; domain < count; domain++)
		groups->of_domain[domain] = NO_GROUP;
	for (int start = 0; start < count; start++) {
		if (groups->of_domain[start] != NO_GROUP)
			continue;
		*vector_push(&groups->list) = (struct clock_group){.anchor = start};
		reach(groups, graph, start, INWARD, reached_inward, &reached);
		reach(groups, graph, start, OUTWARD, reached_outward, &reached);
		vector_for_each(domain, &reached)
			if (reached_inward[*domain] == start + 1)
				join(groups, graph, *domain);
		assert(groups->of_domain[start] != NO_GROUP);
	}
	free(reached.items);
	vector_for_each(link, &graph->links)
		if (groups->of_domain[link->from] == groups->of_domain[link->to])
			*vector_push(&groups->list.items[groups->of_domain[link->to]].links) =
				(int)(link - graph->links.items);
	choose_reference(groups, graph);
}

void groups_free(struct clock_groups *groups)
{
	vector_for_each(group, &groups->list) {
		free(group->members.items);
		free(group->links.items);
	}
	free(groups->list.items);
	free(groups->of_domain);
}
