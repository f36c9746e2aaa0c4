/* Calls fill a circle of entries in turn, so a launch takes no lock and writes memory in order. */
#include "collectors/cuda/ledger.h"

#include <pthread.h>

#include "collectors/core/writer.h"
#include "common/hash.h"

enum {
	ENTRIES = UINT16_MAX + 1,
	IDS = 1 << 19,
	MAX_SPARED = 16,
	MARKS = 4096,
	PAGE_BYTES = 4096,
};

static struct entry {
	/* 0 while the entry is filled. A reader that sees the same id before and after has a whole
	 * origin. */
	_Atomic uint32_t id;
	_Atomic bool delivered;
	_Atomic uint64_t submitted; /* when a kernel or graph was queued, or 0; publishes `queue` */
	struct queue queue;
	struct origin origin;
} entries[ENTRIES];

static _Atomic uint16_t next_entry;
static _Atomic uint16_t entry_of_id[IDS];

/* A collision loses a mark, which can only add suspects. */
static struct mark {
	uint64_t key;
	uint64_t ticks;
	uint64_t stream; /* of an event */
} settled[MARKS], events[MARKS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the marks */

/* An exchange of 0 for 0 is a write that harms no entry in use. */
void ledger_touch_pages(void)
{
	for (size_t number = 0; number < ENTRIES; number += PAGE_BYTES / sizeof(*entries))
		atomic_compare_exchange_strong(&entries[number].id, &(uint32_t){0}, 0);
	for (size_t id = 0; id < IDS; id += PAGE_BYTES / sizeof(*entry_of_id))
		atomic_compare_exchange_strong(&entry_of_id[id], &(uint16_t){0}, 0);
}

static struct entry *entry_of(uint32_t correlation)
{
	struct entry *entry = &entries[entry_of_id[correlation % IDS]];

	return correlation && entry->id == correlation ? entry : NULL;
}

/* The oldest entry makes way, unless its work is still to come. */
static uint16_t take_entry(void)
{
	uint16_t number = next_entry++;

	for (int spared = 0;
	     spared < MAX_SPARED && entries[number].submitted && !entries[number].delivered;
	     spared++)
		number = next_entry++;
	/* The thread that delivers work was the last to write there. */
	prefetch_for_writing(&entries[(number + 2) % ENTRIES].id);
	prefetch_for_writing(&entries[(number + 2) % ENTRIES].origin.kernel);
	return number;
}

void ledger_add(uint32_t correlation, const struct origin *origin)
{
	uint16_t number = take_entry();
	struct entry *entry = &entries[number];

	/* The fence and the releases pair with the loads of the id in ledger_find(). */
	atomic_store_explicit(&entry->id, 0, memory_order_relaxed);
	atomic_thread_fence(memory_order_release);
	atomic_store_explicit(&entry->submitted, 0, memory_order_relaxed);
	atomic_store_explicit(&entry->delivered, false, memory_order_relaxed);
	entry->origin = *origin;
	atomic_store_explicit(&entry->id, correlation, memory_order_release);
	atomic_store_explicit(&entry_of_id[correlation % IDS], number, memory_order_release);
}

void ledger_forget(uint32_t correlation)
{
	struct entry *entry = entry_of(correlation);

	if (entry)
		entry->id = 0;
}

void ledger_submit(uint32_t correlation, struct queue queue, uint64_t ticks)
{
	struct entry *entry = entry_of(correlation);

	if (!entry)
		return;
	entry->queue = queue;
	/* Pairs with the load in is_unsettled(). */
	atomic_store_explicit(&entry->submitted, ticks, memory_order_release);
}

bool ledger_find(uint32_t correlation, struct origin *origin)
{
	const struct entry *entry = entry_of(correlation);

	if (!entry)
		return false;

	struct origin copy = entry->origin;

	atomic_thread_fence(memory_order_acquire);
	if (entry->id != correlation)
		return false;
	*origin = copy;
	return true;
}

void ledger_deliver(uint32_t correlation)
{
	struct entry *entry = entry_of(correlation);

	/* Relaxed: it guards no data. */
	if (entry)
		atomic_store_explicit(&entry->delivered, true, memory_order_relaxed);
}

static struct mark *mark_of(struct mark marks[], uint64_t key)
{
	return &marks[hash_word(0, key) % MARKS];
}

static void settle(uint64_t key, uint64_t ticks)
{
	struct mark *mark = mark_of(settled, key);

	if (mark->key != key || mark->ticks < ticks)
		*mark = (struct mark){.key = key, .ticks = ticks};
}

void ledger_settle(uint64_t key, uint64_t ticks)
{
	pthread_mutex_lock(&lock);
	settle(key, ticks);
	pthread_mutex_unlock(&lock);
}

void ledger_mark_event(uint64_t event, uint64_t stream, uint64_t ticks)
{
	pthread_mutex_lock(&lock);
	*mark_of(events, event) = (struct mark){event, ticks, stream};
	pthread_mutex_unlock(&lock);
}

void ledger_settle_event(uint64_t event)
{
	const struct mark *mark = mark_of(events, event);

	pthread_mutex_lock(&lock);
	if (mark->key == event)
		settle(mark->stream, mark->ticks);
	pthread_mutex_unlock(&lock);
}

static bool is_covered(uint64_t key, uint64_t submitted)
{
	const struct mark *mark = mark_of(settled, key);

	return mark->key == key && mark->ticks >= submitted;
}

/* One delivered node says nothing of the rest of a graph. */
static bool is_unsettled(const struct entry *entry)
{
	uint64_t submitted = entry->submitted;

	return submitted && !(entry->delivered && entry->origin.kernel) &&
	       !is_covered(entry->queue.context, submitted) &&
	       !is_covered(entry->queue.stream, submitted);
}

void ledger_visit_unsettled(void (*visit)(const struct origin *origin, void *argument),
			    void *argument)
{
	pthread_mutex_lock(&lock);
	for (int number = 0; number < ENTRIES; number++)
		if (entries[number].id && is_unsettled(&entries[number]))
			visit(&entries[number].origin, argument);
	pthread_mutex_unlock(&lock);
}
