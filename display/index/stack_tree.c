#include "display/index/stack_tree.h"

#include <string.h>

#include "base/failure.h"
#include "base/map.h"
#include "base/progress.h"
#include "base/short_name.h"
#include "base/spans.h"
#include "common/roles.h"

enum {
	UNPLACED = 0,
	BEING_PLACED = -1,
};

struct building {
	struct stack_tree tree;
	VECTOR(struct leaf {
		int64_t caller_id;
		uint32_t name;
	})
	leaves; /* as the tree's stacks */
	struct map functions;
	struct map nodes; /* by struct tree_node */
	VECTOR(size_t) path;
};

/* The count of stacks for one that is not there. */
static size_t index_of(const struct stack_tree *tree, int64_t stack_id)
{
	size_t count = tree->stacks.count;
	size_t found = COUNT_LEADING(index, count, tree->stacks.items[index].stack_id < stack_id);

	return found < count && tree->stacks.items[found].stack_id == stack_id ? found : count;
}

size_t stack_tree_node(const struct stack_tree *tree, int64_t stack_id)
{
	size_t index = index_of(tree, stack_id);

	return index < tree->stacks.count ? (size_t)most(0, tree->stacks.items[index].node) : 0;
}

static int add_stack(struct building *building, sqlite3_stmt *row, sqlite3_stmt *insert)
{
	const char *function = database_text(row, 2);
	int64_t *name = map_at(&building->functions, function, strlen(function));

	if (!*name) {
		AUTO_FREE char *shown = short_name(function, database_text(row, 3));

		*name = (int64_t)building->functions.count;
		sqlite3_bind_text(insert, 1, shown, -1, SQLITE_TRANSIENT);
		if (database_insert(insert, 2, name, 1) < 0)
			return -1;
	}
	*vector_push(&building->tree.stacks) =
		(struct placed_stack){sqlite3_column_int64(row, 0), UNPLACED};
	*vector_push(&building->leaves) = (struct leaf){database_nullable(row, 1), (uint32_t)*name};
	return 0;
}

/* A frame has the family of the traced call of its name, which a library may spell in other
 * letters, or with a P in front. */
static int read_stacks(struct building *building, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *insert = database_prepare(
		db, "INSERT INTO view_frames VALUES (?2, substr(?1, 1, 300), ifnull((SELECT family"
		    " FROM traced_calls WHERE spelling = lower(rtrim(?1, '_'))), ''))");
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db, "SELECT stack_id, caller_id, function, file FROM stack_frames ORDER BY 1");
	int result = insert ? 0 : -1;

	while (result == 0 && (result = database_step(row)) > 0)
		result = add_stack(building, row, insert);
	return result;
}

/* In a damaged report a caller may be missing, or its own; the root then takes its place. */
static void place_stack(struct building *building, size_t index)
{
	struct stack_tree *tree = &building->tree;
	uint32_t caller = 0;

	for (; index < tree->stacks.count && tree->stacks.items[index].node == UNPLACED;
	     index = index_of(tree, building->leaves.items[index].caller_id)) {
		tree->stacks.items[index].node = BEING_PLACED;
		*vector_push(&building->path) = index;
	}
	if (index < tree->stacks.count)
		caller = (uint32_t)most(0, tree->stacks.items[index].node);
	while (building->path.count) {
		index = building->path.items[--building->path.count];

		struct tree_node node = {caller, building->leaves.items[index].name};
		int64_t *known = map_at(&building->nodes, &node, sizeof(node));

		if (!*known) {
			*known = (int64_t)building->tree.nodes.count;
			*vector_push(&building->tree.nodes) = node;
		}
		tree->stacks.items[index].node = *known;
		caller = (uint32_t)*known;
	}
}

static int store(const struct stack_tree *tree, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *insert =
		database_prepare(db, "INSERT INTO view_stack_tree VALUES (?, ?)");

	sqlite3_bind_blob64(insert, 1, tree->nodes.items,
			    tree->nodes.count * sizeof(*tree->nodes.items), SQLITE_STATIC);
	sqlite3_bind_blob64(insert, 2, tree->stacks.items,
			    tree->stacks.count * sizeof(*tree->stacks.items), SQLITE_STATIC);
	return database_step(insert);
}

int stack_tree_build(sqlite3 *db)
{
	struct building building = {0};
	struct stack_tree *tree = &building.tree;

	progress_step("joining stacks", 0);

	int result =
		database_run(
			db,
			"CREATE TABLE view_frames (function_id INTEGER PRIMARY KEY, name, family);"
			"CREATE TABLE view_stack_tree (nodes, stacks);"
			"CREATE TEMP TABLE traced_calls (spelling PRIMARY KEY, family);"
			"INSERT INTO traced_calls SELECT lower(prefix || name), min(family)"
			" FROM names, (SELECT '' AS prefix UNION SELECT 'p') WHERE family IN (%Q, %Q) GROUP BY 1",
			role_family_word(FAMILY_COMMUNICATION),
			role_family_word(FAMILY_DEVICE_CALL))
			?: read_stacks(&building, db);

	*vector_push(&tree->nodes) = (struct tree_node){0};
	for (size_t index = 0; index < tree->stacks.count; index++)
		place_stack(&building, index);
	result = result ?: store(tree, db);
	map_clear(&building.functions);
	map_clear(&building.nodes);
	free(building.leaves.items);
	free(building.path.items);
	free(tree->nodes.items);
	free(tree->stacks.items);
	return result;
}

static void *copy_array(sqlite3_stmt *row, int column, size_t item_bytes, size_t *count)
{
	const void *blob = sqlite3_column_blob(row, column);
	size_t bytes = (size_t)sqlite3_column_bytes(row, column);

	*count = bytes / item_bytes;
	return blob ? memcpy(allocate(bytes, 1), blob, bytes) : NULL;
}

int stack_tree_read(struct stack_tree *tree, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(db, "SELECT * FROM view_stack_tree");

	*tree = (struct stack_tree){0};
	if (database_step(row) < 0)
		return -1;
	tree->nodes.items = copy_array(row, 0, sizeof(*tree->nodes.items), &tree->nodes.count);
	tree->stacks.items = copy_array(row, 1, sizeof(*tree->stacks.items), &tree->stacks.count);
	return tree->nodes.count ? 0 : fail("the index is damaged; delete it");
}
