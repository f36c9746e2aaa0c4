#include "display/index/call_tree.h"

#include "common/polls.h"

enum {
	/* Past this, a caller's new names share one node, which has no children. */
	MAX_NAMED_CALLS = 50 * 1000,
	NO_CALL = INT32_MIN,
};

void call_tree_choose_root(struct call_tree *tree, enum track_kind kind)
{
	tree->root = -1 - (int64_t)kind;
}

static int64_t call_id_of(struct call_tree *tree, int64_t caller_id, int64_t name_id)
{
	int64_t *recent = &tree->recent[(uint64_t)(caller_id * 61 + name_id) % RECENT_CALLS];
	int64_t key[] = {caller_id, name_id};

	if (*recent && tree->calls.items[*recent - 1].caller_id == caller_id &&
	    tree->calls.items[*recent - 1].name_id == name_id)
		return *recent - 1;
	if (tree->calls.count >= MAX_NAMED_CALLS && !map_find(&tree->ids, key, sizeof(key)))
		key[1] = 0;

	int64_t *id = map_at(&tree->ids, key, sizeof(key));

	if (!*id) {
		*vector_push(&tree->calls) = (struct call){.caller_id = key[0], .name_id = key[1]};
		*id = (int64_t)tree->calls.count;
	}
	*recent = *id;
	return *id - 1;
}

void call_tree_enter(struct call_tree *tree, const struct walked_event *event)
{
	if ((size_t)event->subtrack >= tree->paths.capacity)
		vector_reserve(&tree->paths, (size_t)event->subtrack + 1);

	__auto_type path = &tree->paths.items[event->subtrack];
	int64_t caller_id = event->depth ? path->items[event->depth - 1] : tree->root;

	if ((size_t)event->depth >= path->capacity)
		vector_reserve(path, (size_t)event->depth + 1);
	path->items[event->depth] = NO_CALL;
	if (caller_id == NO_CALL)
		return;

	int64_t call_id = call_id_of(tree, caller_id, event->name_id);
	struct call *call = &tree->calls.items[call_id];

	call->calls += event->count;
	if (!polls_are_sparse(event->end - event->start, event->count))
		call->total_ns += event->end - event->start;
	if (call->name_id)
		path->items[event->depth] = call_id;
}

int call_tree_store(const struct call_tree *tree, sqlite3 *db, const char *schema)
{
	int result =
		database_run(db,
			     "CREATE TABLE %s.view_calls (call_id INTEGER PRIMARY KEY, caller_id,"
			     " name_id, calls, total_ns)",
			     schema);

	vector_for_each(call, &tree->calls)
		if (result == 0)
			result = database_run(
				db, "INSERT INTO view_calls VALUES (%lld, %lld, %lld, %lld, %lld)",
				(long long)(call - tree->calls.items), (long long)call->caller_id,
				(long long)call->name_id, (long long)call->calls,
				(long long)call->total_ns);
	return result;
}

void call_tree_free(struct call_tree *tree)
{
	for (size_t subtrack = 0; subtrack < tree->paths.capacity; subtrack++)
		free(tree->paths.items[subtrack].items);
	free(tree->paths.items);
	free(tree->calls.items);
	map_clear(&tree->ids);
}
