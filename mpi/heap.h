/* A pairing heap, whose nodes lie within their owners and so need no memory. Adding takes constant
 * time, and removing any node logarithmic time on average. NULL is an empty heap. */
#pragma once

#include <stdint.h>

struct heap_node {
	uint64_t key; /* the root has the least */
	struct heap_node *child;
	struct heap_node *sibling;
	struct heap_node *before; /* its elder sibling, or else its parent */
};

/* `node` has its key. */
void heap_add(struct heap_node **root, struct heap_node *node);
void heap_remove(struct heap_node **root, struct heap_node *node);
