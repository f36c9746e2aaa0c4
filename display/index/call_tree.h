/* Sums up nested events by their path of names, for a flame graph of a run that has no samples.
 * All zeros is an empty tree. */
#pragma once

#include "base/map.h"
#include "display/tracks/walk.h"

struct call {
	int64_t caller_id; /* negative for a root: -1 - enum track_kind */
	int64_t name_id;   /* 0 for all the names that came when the tree was full */
	int64_t calls;
	int64_t total_ns;
};

enum {
	RECENT_CALLS = 1024,
};

struct call_tree {
	VECTOR(struct call) calls;
	struct map ids;		      /* by caller and name, plus 1 */
	int64_t recent[RECENT_CALLS]; /* the same, by a cheap hash */
	int64_t root;
	VECTOR(VECTOR(int64_t)) paths; /* by subtrack and depth */
};

void call_tree_choose_root(struct call_tree *tree, enum track_kind kind);
void call_tree_enter(struct call_tree *tree, const struct walked_event *event);
int call_tree_store(const struct call_tree *tree, sqlite3 *db, const char *schema);
void call_tree_free(struct call_tree *tree);
