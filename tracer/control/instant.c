#include "tracer/control/instant.h"

#include <sys/param.h>

#include "base/map.h"
#include "tracer/probes/exchange.h"

/* Rates differ by 500 ppm at most, so a probe of this age is good to 3 ms. */
#define OLDEST_PROBE_NS (3 * LONGEST_PROBE_PAUSE_NS)

/* A clock in a tree of those that probes link. */
struct node {
	size_t parent;
	int64_t ahead_ns; /* of its parent; for a root, of ours, or INT64_MIN until that is known */
};

struct forest {
	struct map numbers; /* by domain, from 1 */
	VECTOR(struct node) nodes;
};

struct place {
	size_t root;
	int64_t ahead_ns; /* of the root */
};

static struct place place_of(struct forest *forest, uint64_t domain)
{
	int64_t *number = map_at(&forest->numbers, &domain, sizeof(domain));

	if (!*number) {
		*number = (int64_t)forest->nodes.count + 1;
		*vector_push(&forest->nodes) = (struct node){(size_t)*number - 1, INT64_MIN};
	}

	const struct node *nodes = forest->nodes.items;
	struct place place = {(size_t)*number - 1, 0};

	for (; nodes[place.root].parent != place.root; place.root = nodes[place.root].parent)
		place.ahead_ns += nodes[place.root].ahead_ns;
	return place;
}

static void link_by_probe(struct forest *forest, const struct answer *answer)
{
	const struct record_clock_probe *probe = &answer->probe;

	if (!probe->peer || answer->host_ns - probe->returned_ns > OLDEST_PROBE_NS)
		return;

	struct place own = place_of(forest, answer->domain);
	struct place peer = place_of(forest, (uint64_t)probe->peer);
	int64_t ahead_ns = (probe->sent_ns - probe->arrived_ns) / 2 +
			   (probe->returned_ns - probe->answered_ns) / 2;

	if (own.root != peer.root)
		forest->nodes.items[own.root] =
			(struct node){peer.root, ahead_ns + peer.ahead_ns - own.ahead_ns};
}

int instants_choose(const struct heard_clock *clocks, size_t count, int64_t own_ns,
		    struct instant *instants)
{
	struct forest forest = {0};
	int groups = 0;

	for (size_t index = 0; index < count; index++)
		link_by_probe(&forest, &clocks[index].answer);
	/* An answer is written before it is heard, so the quickest one is nearest the truth. */
	for (const struct heard_clock *clock = clocks; clock < clocks + count; clock++) {
		struct place place = place_of(&forest, clock->answer.domain);
		struct node *root = &forest.nodes.items[place.root];

		groups += root->ahead_ns == INT64_MIN;
		root->ahead_ns = MAX(root->ahead_ns,
				     clock->answer.host_ns - place.ahead_ns - clock->heard_ns);
	}
	for (size_t index = 0; index < count; index++) {
		uint64_t domain = clocks[index].answer.domain;
		struct place place = place_of(&forest, domain);

		instants[index] = (struct instant){
			domain, own_ns + forest.nodes.items[place.root].ahead_ns + place.ahead_ns};
	}
	map_clear(&forest.numbers);
	free(forest.nodes.items);
	return groups;
}
