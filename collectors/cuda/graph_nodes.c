#include "collectors/cuda/graph_nodes.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

enum {
	/* Nodes are never forgotten, since their kernels may be delivered after their end. */
	MAX_NODES = 1 << 18,
};

struct node {
	uint64_t id; /* first, so that a pointer to an id is a key */
	event_ref operation;
	struct node *original; /* the one that was captured; it may be this */
	int64_t runs;	       /* of the original and all its clones */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static _Atomic int count;

static int by_id(const void *left, const void *right)
{
	uint64_t one = *(const uint64_t *)left;
	uint64_t other = *(const uint64_t *)right;

	return (one > other) - (one < other);
}

static struct node *original_of(uint64_t id)
{
	struct node **found = tfind(&id, &tree, by_id);

	return found ? (*found)->original : NULL;
}

static uint64_t id_of(CUgraphNode handle)
{
	uint64_t id = 0;

	cupti.cuptiGetGraphNodeId(handle, &id);
	return id;
}

static void add(struct node fields)
{
	struct node *node = count < MAX_NODES ? malloc(sizeof(*node)) : NULL;

	if (!node)
		return;
	*node = fields;
	node->original = node->original ?: node;

	struct node **kept = tsearch(node, &tree, by_id);

	if (kept && *kept == node)
		count++;
	else
		free(node);
}

void graph_nodes_add(const CUpti_GraphData *created, event_ref operation)
{
	if (!operation || created->nodeType != CU_GRAPH_NODE_TYPE_KERNEL)
		return;

	uint64_t id = id_of(created->node);

	pthread_mutex_lock(&lock);
	add((struct node){.id = id, .operation = operation});
	pthread_mutex_unlock(&lock);
}

void graph_nodes_add_clone(const CUpti_GraphData *cloned)
{
	if (!count)
		return;

	uint64_t id = id_of(cloned->node);
	uint64_t original_id = id_of(cloned->originalNode);

	pthread_mutex_lock(&lock);

	struct node *original = original_of(original_id);

	if (original)
		add((struct node){.id = id, .original = original});
	pthread_mutex_unlock(&lock);
}

struct node_run graph_nodes_run(uint64_t node_id)
{
	struct node_run run = {0};

	if (!count || !node_id)
		return run;
	pthread_mutex_lock(&lock);

	struct node *original = original_of(node_id);

	if (original)
		run = (struct node_run){original->operation, original->runs++};
	pthread_mutex_unlock(&lock);
	return run;
}
