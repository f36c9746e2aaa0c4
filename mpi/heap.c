#include "mpi/heap.h"

#include <stddef.h>

/* Makes one tree of two. The `sibling` and `before` of a root mean nothing. */
static struct heap_node *join(struct heap_node *one, struct heap_node *other)
{
	if (!one || !other)
		return one ? one : other;

	struct heap_node *parent = one->key < other->key ? one : other;
	struct heap_node *child = parent == one ? other : one;

	child->before = parent;
	child->sibling = parent->child;
	if (child->sibling)
		child->sibling->before = child;
	parent->child = child;
	return parent;
}

/* Joins them in pairs from the left, and then the pairs from the right. */
static struct heap_node *join_siblings(struct heap_node *first)
{
	struct heap_node *pairs = NULL;
	struct heap_node *root = NULL;

	while (first) {
		struct heap_node *rest = first->sibling ? first->sibling->sibling : NULL;
		struct heap_node *pair = join(first, first->sibling);

		pair->sibling = pairs;
		pairs = pair;
		first = rest;
	}
	while (pairs) {
		struct heap_node *rest = pairs->sibling;

		root = join(root, pairs);
		pairs = rest;
	}
	return root;
}

void heap_add(struct heap_node **root, struct heap_node *node)
{
	node->child = NULL;
	*root = join(*root, node);
}

void heap_remove(struct heap_node **root, struct heap_node *node)
{
	if (node == *root) {
		*root = NULL;
	} else {
		*(node->before->child == node ? &node->before->child : &node->before->sibling) =
			node->sibling;
		if (node->sibling)
			node->sibling->before = node->before;
	}
	*root = join(*root, join_siblings(node->child));
}
