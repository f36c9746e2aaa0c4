/* The tree of a flame graph, with its times. Node 0 is the root, and a node comes after its caller.
 * A sample flame has two sides, so that two ranks can be compared; a box is as wide as both. */
#pragma once

#include "base/spans.h"
#include "display/index/stack_tree.h"

enum flame_side {
	FLAME_OWN,
	FLAME_VERSUS,
	FLAME_SIDES,
};

struct flame_sums {
	int64_t ns[FLAME_SIDES]; /* with its callees */
	int64_t count;		 /* of samples or calls, on the own side */
};

struct flame {
	node_list nodes;
	struct flame_sums *sums; /* by node */
	int64_t root_id;	 /* a node's id for the page is its index plus this */
	const char *names; /* SQL for a table (id, name, source, family) of the nodes' names */
};

struct flame_choice {
	bool with_blocked; /* the samples of sleeping threads too */
	struct span time;  /* its end counts too */
	const char *rank_ids;
	const char *versus_ids; /* "" for no second side */
	int64_t process_id;	/* these two choose a thread of the own side; 0 for all */
	int64_t tid;
};

static inline int64_t flame_width_ns(const struct flame_sums *sums)
{
	return sums->ns[FLAME_OWN] + sums->ns[FLAME_VERSUS];
}

/* Call flame_free() even if they fail. */
int flame_of_samples(struct flame *flame, sqlite3 *db, const struct flame_choice *choice);
int flame_of_events(struct flame *flame, sqlite3 *db);
void flame_free(struct flame *flame);

/* SQL for a table with the columns of `samples`. */
const char *flame_samples(bool with_blocked);
