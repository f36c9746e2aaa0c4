/* Keeps its answers in a table that only grows, and so needs no lock. */
#include "mpi/nesting.h"

#include <errno.h>
#include <stdlib.h>

#include "collectors/core/object.h"
#include "common/hash.h"
#include "mpi/library.h"

enum {
	BUCKETS = 4096,
};

struct answer {
	const char *name;
	const void *caller;
	bool is_callback;
	const struct answer *older;
};

static const struct answer *_Atomic buckets[BUCKETS];

static bool is_library(const struct object *object)
{
	return object_holds(object, (const void *)mpi.Init) || strstr(object->path, "/mca_") ||
	       strstr(object->path, "/libmca_");
}

/* A tool that ends in a tail call seems to be our wrapper. */
static bool is_tool(const struct object *object, const char *name)
{
	return object_holds(object, (const void *)is_tool) ||
	       (*object->path &&
		(object_defines(object, name) || object_defines(object, "MPI_Init") ||
		 object_defines(object, "MPI_Finalize")));
}

/* A callback that ends in a tail call seems to be the library; but the library cannot have called
 * a name that it does not import. Fortran bindings may call either name. */
static bool judge(const char *name, const void *caller)
{
	struct object object = object_at(caller);

	if (*name == 'P')
		return object_defines(&object, "pmpi_init_");
	if (is_library(&object))
		return !object_imports(&object, name);
	return !is_tool(&object, name);
}

bool is_callback(const char *name, const void *caller)
{
	const struct answer *_Atomic *bucket =
		&buckets[hash_word((word)name, (word)caller) % BUCKETS];
	/* Pairs with the exchange below: an answer is complete. */
	const struct answer *first = atomic_load_explicit(bucket, memory_order_acquire);

	for (const struct answer *known = first; known; known = known->older)
		if (known->name == name && known->caller == caller)
			return known->is_callback;

	int saved_errno = errno;
	struct answer answer = {name, caller, judge(name, caller), first};
	struct answer *added = malloc(sizeof(*added));

	if (added) {
		*added = answer;
		while (!atomic_compare_exchange_weak(bucket, &added->older, added))
			continue;
	}
	errno = saved_errno;
	return answer.is_callback;
}
