#include "display/index/flame.h"

#include "base/rank_list.h"
#include "display/index/sums.h"
#include "model/scan.h"

enum {
	/* The roots of call_tree.h have the ids -3 to -1, and the root of all is before those. */
	EVENTS_ROOT_ID = -2 - TRACK_STREAM,
	/* A root's name is -1 - its id, and those of events come after. */
	FIRST_EVENT_NAME = TRACK_STREAM + 1,
};

struct summing {
	struct flame *flame;
	const struct flame_choice *choice;
	struct stack_tree tree;
	byte_list sides; /* by process_id: a bit for each */
};

const char *flame_samples(bool with_blocked)
{
#define COLUMNS "SELECT process_id, tid, time, period_ns, stack_id FROM "
	return with_blocked ? "(" COLUMNS "samples UNION ALL " COLUMNS "blocked_samples)"
			    : "samples";
}

static void note_process(void *state, const int64_t *values)
{
	struct summing *summing = state;
	const struct flame_choice *choice = summing->choice;

	summing->sides.count = (size_t)values[0];
	*vector_push(&summing->sides) =
		(uint8_t)(rank_list_has(choice->rank_ids, values[1]) << FLAME_OWN |
			  (*choice->versus_ids && rank_list_has(choice->versus_ids, values[1]))
				  << FLAME_VERSUS);
}

static void add_sample(void *state, const int64_t *values)
{
	enum {
		PROCESS_ID,
		TID,
		PERIOD,
		STACK_ID
	};
	const struct summing *summing = state;
	const struct flame_choice *choice = summing->choice;
	int sides = (uint64_t)values[PROCESS_ID] < summing->sides.count
			    ? summing->sides.items[values[PROCESS_ID]]
			    : 0;
	size_t node = sides ? stack_tree_node(&summing->tree, values[STACK_ID]) : 0;
	struct flame_sums *sums =
		&summing->flame->sums[node < summing->tree.nodes.count ? node : 0];

	if (sides & 1 << FLAME_VERSUS)
		sums->ns[FLAME_VERSUS] += most(0, values[PERIOD]);
	if (sides & 1 << FLAME_OWN &&
	    (!choice->tid ||
	     (values[TID] == choice->tid && values[PROCESS_ID] == choice->process_id))) {
		sums->ns[FLAME_OWN] += most(0, values[PERIOD]);
		sums->count++;
	}
}

static void add_to_caller(struct flame *flame, size_t node)
{
	struct flame_sums *caller = &flame->sums[flame->nodes.items[node].caller];

	for (int side = 0; side < FLAME_SIDES; side++)
		caller->ns[side] += flame->sums[node].ns[side];
	caller->count += flame->sums[node].count;
}

int flame_of_samples(struct flame *flame, sqlite3 *db, const struct flame_choice *choice)
{
	struct summing summing = {.flame = flame, .choice = choice};
	int result = stack_tree_read(&summing.tree, db);
	AUTO_FREE char *samples = format_text(
		"%s WHERE time BETWEEN %lld AND %lld", flame_samples(choice->with_blocked),
		(long long)choice->time.start, (long long)choice->time.end);

	*flame = (struct flame){
		summing.tree.nodes, allocate(summing.tree.nodes.count, sizeof(*flame->sums)), 0,
		"(SELECT function_id AS id, name, 'sample' AS source, family FROM view_frames)"};
	result = result ?: scan_rows(db, "process_id, rank_id",
				     "(SELECT * FROM processes JOIN view_ranks USING (step, rank) WHERE process_id"
				     " BETWEEN 0 AND (SELECT count(*) FROM processes) ORDER BY process_id LIMIT -1)",
				     note_process, &summing)
		?: scan_rows(db, "process_id, tid, period_ns, stack_id", samples, add_sample, &summing);
	for (size_t node = flame->nodes.count; node-- > 1;)
		add_to_caller(flame, node);
	free(summing.tree.stacks.items);
	free(summing.sides.items);
	return result;
}

static void add_call(void *state, const int64_t *values)
{
	enum {
		CALLER_ID,
		NAME_ID,
		CALLS,
		TOTAL
	};
	struct flame *flame = state;
	size_t node = flame->nodes.count;
	uint32_t caller = (uint32_t)(values[CALLER_ID] - EVENTS_ROOT_ID);

	*vector_push(&flame->nodes) =
		(struct tree_node){caller, (uint32_t)(values[NAME_ID] + FIRST_EVENT_NAME)};
	flame->sums[node] = (struct flame_sums){{values[TOTAL]}, values[CALLS]};
	if (values[CALLER_ID] < 0) {
		flame->sums[caller].ns[FLAME_OWN] += values[TOTAL];
		flame->sums->ns[FLAME_OWN] += values[TOTAL];
	}
}

int flame_of_events(struct flame *flame, sqlite3 *db)
{
	int64_t calls = 0;
	int result = database_integer(db, &calls, "SELECT count(*) FROM view_calls");

	_Static_assert(FIRST_EVENT_NAME == 3,
		       "the names below are in the order of enum track_kind");
	*flame = (struct flame){
		.sums = allocate((size_t)(calls - EVENTS_ROOT_ID), sizeof(*flame->sums)),
		.root_id = EVENTS_ROOT_ID,
		.names =
			"(SELECT 0 AS id, 'threads' AS name, '' AS source, '' AS family"
			" UNION ALL VALUES (1, 'start/end ranges', '', ''), (2, 'GPU streams', '', ''),"
			" (3, '" OTHER_NAMES
			"', '', '') UNION ALL SELECT name_id + 3, substr(name, 1, 300),"
			" source, family FROM names WHERE name_id IN (SELECT name_id FROM view_calls))"};
	for (int id = EVENTS_ROOT_ID; id < 0; id++)
		*vector_push(&flame->nodes) = (struct tree_node){0, (uint32_t)(-1 - id)};
	return result
		       ?: scan_rows(db, "caller_id, name_id, calls, total_ns", "view_calls",
				    add_call, flame);
}

void flame_free(struct flame *flame)
{
	free(flame->nodes.items);
	free(flame->sums);
}
