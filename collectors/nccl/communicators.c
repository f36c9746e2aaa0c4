#include "collectors/nccl/communicators.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "collectors/core/collector.h"
#include "common/hash.h"
#include "record_writers.h"

enum {
	BUCKETS = 1024,
};

/* How many children a set of a communicator's ranks has made. Each of them counts the same. */
struct child_count {
	uint64_t callers;
	uint64_t count;
	struct child_count *next;
};

/* A child whose handle has not come yet. */
struct awaited {
	void *const *place;
	void *parent;
	uint64_t seed;
	struct awaited *next;
};

/* Entries are reused but never unlinked, so readers need no lock. */
static struct communicator *_Atomic buckets[BUCKETS];
static struct awaited *_Atomic awaited;
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;

static struct communicator *_Atomic *bucket_of(void *handle)
{
	return &buckets[hash_word(0, (uintptr_t)handle) % BUCKETS];
}

static struct communicator *first_with(void *handle, struct communicator *entry)
{
	while (entry && entry->handle != handle)
		entry = entry->older;
	return entry;
}

static struct communicator *look_up(void *handle)
{
	return handle ? first_with(handle, *bucket_of(handle)) : NULL;
}

static void remove_entry(struct communicator *entry)
{
	while (entry && entry->children) {
		struct child_count *first = entry->children;

		entry->children = first->next;
		free(first);
	}
	if (!entry)
		return;
	free(entry->messages);
	entry->messages = NULL;
	entry->collectives = 0;
	entry->handle = NULL;
}

/* A rank that never uses its communicator can still be the one that the others miss. */
static void state_member(const struct communicator *entry)
{
	bool has_place = entry->size >= 0;

	if (entry->id != RECORD_NULL)
		trace_core_record(
			FACT_NCCL_MEMBER(.comm_id = entry->id,
					 .comm_rank = has_place ? entry->rank : RECORD_NULL,
					 .comm_size = has_place ? entry->size : RECORD_NULL));
}

static struct communicator *add(void *handle, int64_t id, int rank, int size)
{
	struct communicator *_Atomic *bucket = bucket_of(handle);

	if (!handle)
		return NULL;
	remove_entry(look_up(handle));

	struct communicator *entry = first_with(NULL, *bucket);

	if (!entry) {
		entry = calloc(1, sizeof(*entry));
		if (!entry)
			return NULL;
		entry->older = *bucket;
		*bucket = entry;
	}
	entry->id = id;
	entry->rank = rank;
	entry->size = size;
	entry->handle = handle; /* publishes the rest to look_up() */
	state_member(entry);
	return entry;
}

/* Short enough for JSON's numbers. */
static int64_t id_of(uint64_t seed)
{
	return (int64_t)(seed >> 11);
}

void communicator_add(void *handle, uint64_t seed, int rank, int size)
{
	pthread_mutex_lock(&changing);
	add(handle, id_of(seed), rank, size);
	pthread_mutex_unlock(&changing);
}

/* The program may have taken the handle and freed its place, so the kernel does the reading. */
static bool read_place(void *const *place, void **handle)
{
	int saved_errno = errno;
	struct iovec to = {handle, sizeof(*handle)}, from = {(void *)place, sizeof(*handle)};
	bool is_read = process_vm_readv(getpid(), &to, 1, &from, 1, 0) == sizeof(*handle);

	errno = saved_errno;
	return is_read;
}

/* Also stops waiting for the children of `ended_parent`, whose making has failed. */
static void collect(void *ended_parent)
{
	struct awaited *kept = NULL;

	for (struct awaited *child = awaited, *next; child; child = next) {
		void *handle = NULL;

		next = child->next;
		if (read_place(child->place, &handle) && !handle && child->parent != ended_parent) {
			child->next = kept;
			kept = child;
			continue;
		}
		if (!look_up(handle))
			add(handle, id_of(child->seed), -1, -1);
		free(child);
	}
	awaited = kept;
}

void communicators_collect(void)
{
	if (likely(!awaited))
		return;
	pthread_mutex_lock(&changing);
	collect(NULL);
	pthread_mutex_unlock(&changing);
}

static struct child_count *count_for(struct communicator *parent, uint64_t callers)
{
	struct child_count *found = parent->children;

	while (found && found->callers != callers)
		found = found->next;
	if (!found && (found = malloc(sizeof(*found)))) {
		*found = (struct child_count){callers, 0, parent->children};
		parent->children = found;
	}
	return found;
}

static void add_or_await(void *const *place, void *parent, uint64_t seed)
{
	void *handle = __atomic_load_n(place, __ATOMIC_ACQUIRE); /* NCCL's thread releases it */
	struct awaited *child = handle ? NULL : malloc(sizeof(*child));

	add(handle, id_of(seed), -1, -1);
	if (child) {
		*child = (struct awaited){place, parent, seed, awaited};
		awaited = child;
	}
}

void communicator_add_child(void *parent, uint64_t callers, int color, void *const *place)
{
	pthread_mutex_lock(&changing);

	struct communicator *known = look_up(parent);
	struct child_count *made =
		known && known->id != RECORD_NULL ? count_for(known, callers) : NULL;

	if (made) {
		uint64_t call = hash_word(hash_word((uint64_t)known->id, callers), made->count++);

		if (place)
			add_or_await(place, parent, hash_word(call, (uint64_t)color));
	}
	pthread_mutex_unlock(&changing);
}

struct communicator *communicator_find(void *handle, nccl_question *ask_rank,
				       nccl_question *ask_size)
{
	static struct communicator unknown = {.id = RECORD_NULL, .rank = -1, .size = -1};
	struct communicator *found = look_up(handle);

	if (unlikely(!found)) {
		pthread_mutex_lock(&changing);
		collect(NULL);
		found = look_up(handle);
		if (!found)
			found = add(handle, RECORD_NULL, -1, -1);
		pthread_mutex_unlock(&changing);
	}
	if (!found)
		return &unknown;
	if (found->size < 0 && ask_rank && ask_size) {
		ask_rank(handle, &found->rank);
		if (ask_size(handle, &found->size) == 0)
			state_member(found);
	}
	return found;
}

void communicator_forget(void *handle)
{
	pthread_mutex_lock(&changing);
	collect(handle);
	remove_entry(look_up(handle));
	pthread_mutex_unlock(&changing);
}
