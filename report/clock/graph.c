#include "report/clock/graph.h"

#include <sys/param.h>

enum {
	/* Bounds merge's memory, however long the run: a trip and its corner take 48 bytes. */
	TRIPS_IN_ALL = 1 << 20,
	MIN_TRIPS_A_LINK = 8,
	ENOUGH_LINKS = 16,
};

int graph_domain(struct clock_graph *graph, uint64_t id, int64_t host_ns)
{
	int64_t *number = map_at(&graph->domain_numbers, &id, sizeof(id));

	if (!*number) {
		*vector_push(&graph->domains) = (struct clock_domain){.base_ns = host_ns};
		*number = (int64_t)graph->domains.count;
	}
	return (int)*number - 1;
}

int graph_find_domain(struct clock_graph *graph, uint64_t id)
{
	return (int)*map_at(&graph->domain_numbers, &id, sizeof(id)) - 1;
}

double graph_time(const struct clock_graph *graph, int domain, int64_t host_ns)
{
	return (double)wrapping_difference(host_ns, graph->domains.items[domain].base_ns);
}

/* The link's index plus one, or 0. */
static int64_t *link_number(struct clock_graph *graph, int from, int to)
{
	return map_at(&graph->link_numbers, (int[]){from, to}, 2 * sizeof(int));
}

static struct link *find_link(struct clock_graph *graph, int from, int to)
{
	int index = (int)*link_number(graph, from, to) - 1;

	if (index >= 0)
		return &graph->links.items[index];

	int reverse = (int)*link_number(graph, to, from) - 1;

	index = (int)graph->links.count;
	*link_number(graph, from, to) = index + 1;
	*vector_push(&graph->links) = (struct link){.from = from, .to = to, .reverse = reverse};
	*vector_push(&graph->domains.items[from].links[OUTWARD]) = index;
	*vector_push(&graph->domains.items[to].links[INWARD]) = index;
	if (reverse >= 0)
		graph->links.items[reverse].reverse = index;
	return &graph->links.items[index];
}

static size_t trips_a_link(const struct clock_graph *graph)
{
	return MAX(TRIPS_IN_ALL / graph->links.count, MIN_TRIPS_A_LINK);
}

void graph_add_trip(struct clock_graph *graph, int from, double sent_ns, int to, double arrived_ns)
{
	if (from == to)
		return;

	struct link *link = find_link(graph, from, to);

	link_add(link, (struct trip){sent_ns, arrived_ns - sent_ns}, trips_a_link(graph));
}

bool graph_has_room(const struct clock_graph *graph, int from, int to)
{
	const struct clock_domain *sender = &graph->domains.items[from];
	const struct clock_domain *receiver = &graph->domains.items[to];

	if (sender->links[OUTWARD].count < ENOUGH_LINKS ||
	    receiver->links[INWARD].count < ENOUGH_LINKS)
		return true;

	/* One end may be a hub with a link to every host, so the other is searched. */
	enum direction direction =
		sender->links[OUTWARD].count < receiver->links[INWARD].count ? OUTWARD : INWARD;

	vector_for_each(index, &(direction == OUTWARD ? sender : receiver)->links[direction])
		if (graph->links.items[*index].from == from && graph->links.items[*index].to == to)
			return true;
	return false;
}

void graph_prepare(struct clock_graph *graph)
{
	vector_for_each(link, &graph->links)
		link_sift(link, trips_a_link(graph));
	vector_for_each(link, &graph->links)
		link_prepare(link, link->reverse < 0 ? NULL : &graph->links.items[link->reverse]);
}

void graph_free(struct clock_graph *graph)
{
	vector_for_each(domain, &graph->domains) {
		free(domain->links[OUTWARD].items);
		free(domain->links[INWARD].items);
		free(domain->name);
		free(domain->host);
	}
	vector_for_each(link, &graph->links)
		link_free(link);
	free(graph->domains.items);
	free(graph->links.items);
	map_clear(&graph->domain_numbers);
	map_clear(&graph->link_numbers);
}
