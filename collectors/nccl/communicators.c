#include "collectors/nccl/communicators.h"

#include <stdlib.h>

#include "collectors/core/real.h"

int ncclCommCount(void *handle, int *size);
int ncclCommUserRank(void *handle, int *rank);

/* Only grows, so readers need no lock. */
static struct communicator *_Atomic newest;

static struct communicator *add(void *handle, int64_t id, int rank, int size)
{
	struct communicator *added = handle ? malloc(sizeof(*added)) : NULL;

	if (!added)
		return NULL;
	*added = (struct communicator){handle, id, rank, size, 0, newest};
	while (!atomic_compare_exchange_weak(&newest, &added->older, added))
		;
	return added;
}

void communicator_add(void *handle, uint64_t seed, int rank, int size)
{
	/* Short enough for JSON's numbers. */
	add(handle, (int64_t)(seed >> 11), rank, size);
}

static struct communicator *look_up(void *handle)
{
	struct communicator *found = handle ? newest : NULL;

	while (found && found->handle != handle)
		found = found->older;
	return found;
}

struct communicator *communicator_find(void *handle)
{
	static struct communicator unknown = {.id = RECORD_NULL, .rank = -1, .size = -1};
	struct communicator *found = look_up(handle);

	if (!found)
		found = add(handle, RECORD_NULL, -1, -1);
	if (!found)
		return &unknown;
	if (found->size < 0) {
		REAL(ncclCommUserRank)(handle, &found->rank);
		REAL(ncclCommCount)(handle, &found->size);
	}
	return found;
}

void communicator_forget(void *handle)
{
	struct communicator *found = look_up(handle);

	if (found)
		found->handle = NULL;
}
