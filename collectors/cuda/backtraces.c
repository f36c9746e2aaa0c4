#include "collectors/cuda/backtraces.h"

#include <pthread.h>
#include <search.h>

#include "collectors/sites/paths.h"
#include "common/hash.h"

static int compare(const void *one, const void *other)
{
	return ((uintptr_t)one > (uintptr_t)other) - ((uintptr_t)one < (uintptr_t)other);
}

static bool is_new(uint64_t hash)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static void *seen;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the tree holds the hashes themselves. */
	const void *key = (const void *)hash;

	pthread_mutex_lock(&lock);

	bool is_added = !tfind(key, &seen, compare) && tsearch(key, &seen, compare);

	pthread_mutex_unlock(&lock);
	return is_added;
}

int64_t backtrace_of(const struct call *call, bool has_failed)
{
	const struct kernel_name *kernel = call->origin.kernel;
	struct walk walk;

	walk_stack(&walk);

	uint64_t hash = hash_bytes(0, walk.addresses, (size_t)walk.count * sizeof(uintptr_t)) >> 1;

	if (!is_new(hash))
		return (int64_t)hash;

	struct record_code_path path = {.use = PATH_CUDA_STACK,
					.key = (int64_t)hash,
					.kernel = RECORD_NULL,
					.call = call->name};

	if (kernel)
		path.kernel = (int64_t)hash_bytes(0, kernel->symbol, strlen(kernel->symbol));
	path_ask(path, &walk, NULL);
	if (has_failed)
		paths_await();
	return (int64_t)hash;
}
