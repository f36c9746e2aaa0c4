/* A group is recorded once, as runs of evenly spaced ranks. */
#include "mpi/members.h"

#include "common/hash.h"
#include "mpi/event.h"

enum {
	REMEMBERED_GROUPS_MAX = 16 * 1024,
};

struct group {
	int size;
	int first;
	int64_t hash; /* RECORD_NULL if the members are unknown */
	bool has_strangers;
};

static struct word_table recorded;

static bool is_new(int64_t hash)
{
	state_lock();

	bool is_known = table_find(&recorded, (word)hash);

	if (recorded.count == REMEMBERED_GROUPS_MAX)
		table_free(&recorded);
	table_set(&recorded, (word)hash, &recorded);
	state_unlock();
	return !is_known;
}

static void record_runs(int64_t hash, const int *ranks, int size)
{
	for (int position = 0, end; position < size; position = end) {
		end = position + 1;
		if (ranks[position] < 0)
			continue;

		int stride = end < size ? ranks[end] - ranks[position] : 0;

		while (end < size && ranks[end] >= 0 && ranks[end] - ranks[end - 1] == stride)
			end++;
		trace_core_record(FACT_MPI_GROUP(.members = hash, .position = position,
						 .first = ranks[position], .stride = stride,
						 .count = end - position));
	}
}

int64_t members_record_world(int size)
{
	int64_t hash = (int64_t)hash_word(0, (uint64_t)size);

	trace_core_record(FACT_MPI_GROUP(.members = hash, .stride = 1, .count = size));
	return hash;
}

/* Frees `handle`. */
static struct group read_group(word handle, word world)
{
	struct group group = {.hash = RECORD_NULL, .has_strangers = true};

	mpi.Group_size(handle, &group.size);

	int *positions =
		world && group.size > 0 ? calloc(2 * (size_t)group.size, sizeof(int)) : NULL;

	if (positions) {
		int *ranks = positions + group.size;

		for (int position = 0; position < group.size; position++)
			positions[position] = position;
		mpi.Group_translate_ranks(handle, group.size, positions, world, ranks);
		group.first = ranks[0];
		group.hash = (int64_t)hash_bytes(0, ranks, (size_t)group.size * sizeof(int));
		group.has_strangers = false;
		for (int position = 0; position < group.size; position++)
			group.has_strangers |= ranks[position] < 0;
		if (is_new(group.hash))
			record_runs(group.hash, ranks, group.size);
		free(positions);
	}
	mpi.Group_free((word)&handle);
	return group;
}

static word group_of(function ask, word comm)
{
	word group = 0;

	ask(comm, &group);
	return group;
}

struct members members_of(word comm)
{
	word world = world_group();
	struct group local = read_group(group_of(mpi.Comm_group, comm), world);
	struct group remote = {.hash = RECORD_NULL};
	int is_inter = 0;
	int rank = 0;

	mpi.Comm_rank(comm, &rank);
	mpi.Comm_test_inter(comm, &is_inter);
	if (is_inter)
		remote = read_group(group_of(mpi.Comm_remote_group, comm), world);
	if (world)
		mpi.Group_free((word)&world);

	bool has_strangers = local.has_strangers || remote.has_strangers;

	return (struct members){
		.shape = {.rank = rank,
			  .size = local.size,
			  .remote_size = remote.size,
			  .local_group = local.hash,
			  .remote_group = remote.hash},
		.hash = has_strangers ? 0 : (uint64_t)local.hash + (uint64_t)remote.hash,
		.side = is_inter && !has_strangers && local.first > remote.first,
	};
}

int members_leader(word comm, word parent)
{
	word group = group_of(mpi.Comm_group, comm);
	word parent_group = group_of(mpi.Comm_group, parent);
	int leader = 0;

	mpi.Group_translate_ranks(group, 1, &(int){0}, parent_group, &leader);
	mpi.Group_free((word)&group);
	mpi.Group_free((word)&parent_group);
	return leader;
}
