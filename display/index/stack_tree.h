/* All stacks of a report as one tree, in which stacks with the same functions are one node:
 *
 *     view_frames       function_id, name, family
 *     view_stack_tree   one row, with the arrays below as blobs
 *
 * Node 0 is the root, and a node comes after its caller. */
#pragma once

#include "base/memory.h"
#include "report/store/database.h"

struct tree_node {
	uint32_t caller;
	uint32_t name; /* a function_id */
};

typedef VECTOR(struct tree_node) node_list;

struct placed_stack {
	int64_t stack_id;
	int64_t node;
};

struct stack_tree {
	node_list nodes;
	VECTOR(struct placed_stack) stacks; /* by id */
};

/* The root for a stack that the report lacks. */
size_t stack_tree_node(const struct stack_tree *tree, int64_t stack_id);

/* Makes the tables in "main". */
int stack_tree_build(sqlite3 *db);

/* The caller frees the arrays. */
int stack_tree_read(struct stack_tree *tree, sqlite3 *db);
