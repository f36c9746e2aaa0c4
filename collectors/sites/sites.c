/* Walks the stack to the program's frame, and remembers what each address turned out to be. */
#include "collectors/sites/sites.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "collectors/core/object.h"
#include "collectors/sites/paths.h"
#include "common/hash.h"

enum {
	BUCKETS = 1024,
};

struct frame {
	const void *address;
	bool is_site;
	const struct frame *older;
};

/* Only grows, so readers need no lock. */
static const struct frame *_Atomic buckets[BUCKETS];
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

/* A forked child is another process in the report, and names its sites anew. */
static void forget_frames(void)
{
	for (int index = 0; index < BUCKETS; index++)
		atomic_store(&buckets[index], NULL);
	pthread_mutex_init(&adding, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_frames);
}

static bool is_in_collector(const void *address)
{
	Dl_info ours;
	Dl_info theirs;

	return dladdr((const void *)watch_forks, &ours) && dladdr(address, &theirs) &&
	       ours.dli_fbase == theirs.dli_fbase;
}

static bool is_site(const void *address, bool (*is_library)(const void *address))
{
	const struct frame *_Atomic *bucket = &buckets[hash_word(0, (uintptr_t)address) % BUCKETS];

	/* Pairs with the release below: the frame is complete. */
	for (const struct frame *frame = atomic_load_explicit(bucket, memory_order_acquire); frame;
	     frame = frame->older)
		if (frame->address == address)
			return frame->is_site;

	bool is_programs = !is_in_collector(address) && !is_library(address);
	struct frame *added = malloc(sizeof(*added));

	if (!added)
		return false;
	pthread_mutex_lock(&adding);
	*added = (struct frame){address, is_programs, *bucket};
	atomic_store_explicit(bucket, added, memory_order_release);
	pthread_mutex_unlock(&adding);
	if (is_programs)
		path_ask_site(address);
	return is_programs;
}

const void *site_find(const void *caller, bool (*is_library)(const void *address))
{
	int saved_errno = errno;
	const void *site = caller && is_site(caller, is_library) ? caller : NULL;
	struct walk walk;

	walk.count = 0;
	if (!site)
		walk_stack(&walk);
	for (int index = 0; index < walk.count && !site; index++)
		if (is_site(address_pointer(walk.addresses[index]), is_library))
			site = address_pointer(walk.addresses[index]);
	errno = saved_errno;
	return site;
}
