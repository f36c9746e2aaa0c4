/* Keeps the loader's answers in a table that only grows, and so needs no lock. */
#include "mpi/route.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "collectors/core/collector.h"
#include "common/hash.h"
#include "mpi/library.h"
#include "mpi/objects.h"

enum {
	BUCKETS = 1024,
	ERROR_OTHER = 16, /* MPI_ERR_OTHER in Open MPI, and an error in any library */
};

struct known_route {
	const char *name;
	const void *caller;
	struct route route;
	const struct known_route *older;
};

static const struct known_route *_Atomic buckets[BUCKETS];

/* A program can reach a function that its MPI lacks only by asking the loader for the name. */
static word answer_no(word flag, ...)
{
	*(int *)word_pointer(flag) = 0;
	return 0;
}

static word refuse(word first, ...)
{
	(void)first;
	return ERROR_OTHER;
}

static function stand_in(const char *name)
{
	return strstr(name, "MPI_Initialized") || strstr(name, "MPI_Finalized") ? answer_no
										: refuse;
}

static bool is_plugin(const void *address)
{
	const char *path = object_path(address);

	return strstr(path, "/mca_") || strstr(path, "/libmca_");
}

/* Within an MPI call, others come from the library itself, from a tool on the way to it, or from
 * a callback of the program. A callback that ends in a tail call seems to be the library; but
 * the library cannot have called a name that it does not import. */
static bool is_callback(const char *name, const void *caller)
{
	if (*name == 'P')
		return object_defines(caller, "pmpi_init_");
	if (object_is_same(caller, (const void *)mpi.Init) || is_plugin(caller))
		return !object_imports(caller, name);
	return true;
}

static struct route ask_loader(const char *name, const void *caller)
{
	static atomic_flag is_called_before;
	void *scope = object_scope(name, caller);

	/* Once more, for what was opened since the start: that is how Python loads its MPI. */
	if (!atomic_flag_test_and_set(&is_called_before))
		objects_clear_weak_references();
	if (!scope)
		return (struct route){0};

	bool is_traced = library_attach(scope);

	return (struct route){(function)object_symbol(scope, name), scope == RTLD_NEXT, is_traced,
			      is_traced && is_callback(name, caller)};
}

struct route route_find(const char *name, const void *caller)
{
	const struct known_route *_Atomic *bucket =
		&buckets[hash_word((word)name, (word)caller) % BUCKETS];
	/* Pairs with the exchange below: an entry is complete, and so is `mpi`. */
	const struct known_route *first = atomic_load_explicit(bucket, memory_order_acquire);

	for (const struct known_route *known = first; known; known = known->older)
		if (known->name == name && known->caller == caller)
			return known->route;

	int saved_errno = errno;
	struct route route = ask_loader(name, caller);
	struct known_route *added = route.next ? malloc(sizeof(*added)) : NULL;

	if (added) {
		*added = (struct known_route){name, caller, route, first};
		while (!atomic_compare_exchange_weak(bucket, &added->older, added))
			continue;
	}
	if (!route.next)
		route.next = stand_in(name);
	errno = saved_errno;
	return route;
}
