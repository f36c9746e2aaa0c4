#include "collectors/cuda/ledger.h"

#include <pthread.h>

#include "collectors/core/collector.h"
#include "common/hash.h"

enum {
	SET_BITS = 13,
	WAYS = 8,
	MARKS = 4096,
};

struct entry {
	struct origin origin;
	struct queue queue;
	uint64_t submitted; /* 0: no kernel or graph was queued */
	bool delivered;
};

/* An id has one set. A new call replaces the set's oldest, but spares launches whose work is
 * still to come. Ids are kept apart from the entries, so that a search reads one cache line. */
static struct set {
	uint32_t ids[WAYS];
	uint8_t awaited; /* a bit for each way */
	uint8_t next_way;
} sets[1 << SET_BITS];

static struct entry entries[1 << SET_BITS][WAYS];

/* A collision loses a mark, which can only add suspects. */
static struct mark {
	uint64_t key;
	uint64_t ticks;
	uint64_t stream; /* of an event */
} settled[MARKS], events[MARKS];

/* CUPTI takes locks of its own for each call, beside which this one does not show. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint32_t set_number(uint32_t correlation)
{
	return correlation * UINT32_C(0x9e3779b9) >> (32 - SET_BITS);
}

/* -1 if the id is not there. */
static int way_of(uint32_t correlation)
{
	const struct set *set = &sets[set_number(correlation)];

	for (int way = 0; correlation && way < WAYS; way++)
		if (set->ids[way] == correlation)
			return way;
	return -1;
}

static struct mark *mark_of(struct mark marks[], uint64_t key)
{
	return &marks[hash_word(0, key) % MARKS];
}

void ledger_add(uint32_t correlation, const struct origin *origin)
{
	uint32_t number = set_number(correlation);
	struct set *set = &sets[number];

	pthread_mutex_lock(&lock);

	int way = set->next_way;

	for (int tries = 0; tries < WAYS && set->awaited & 1 << way; tries++)
		way = (way + 1) % WAYS;
	set->ids[way] = correlation;
	set->awaited &= ~(1 << way);
	set->next_way = (way + 1) % WAYS;
	entries[number][way] = (struct entry){.origin = *origin};
	pthread_mutex_unlock(&lock);
}

void ledger_submit(uint32_t correlation, struct queue queue)
{
	uint32_t number = set_number(correlation);

	pthread_mutex_lock(&lock);

	int way = way_of(correlation);

	if (way >= 0) {
		entries[number][way].queue = queue;
		entries[number][way].submitted = ticks_now();
		sets[number].awaited |= !entries[number][way].delivered << way;
	}
	pthread_mutex_unlock(&lock);
}

bool ledger_find(uint32_t correlation, struct origin *origin)
{
	pthread_mutex_lock(&lock);

	int way = way_of(correlation);

	if (way >= 0)
		*origin = entries[set_number(correlation)][way].origin;
	pthread_mutex_unlock(&lock);
	return way >= 0;
}

void ledger_deliver(uint32_t correlation)
{
	uint32_t number = set_number(correlation);

	pthread_mutex_lock(&lock);

	int way = way_of(correlation);

	if (way >= 0) {
		entries[number][way].delivered = true;
		sets[number].awaited &= ~(1 << way);
	}
	pthread_mutex_unlock(&lock);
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
	return entry->submitted && !(entry->delivered && entry->origin.kernel) &&
	       !is_covered(entry->queue.context, entry->submitted) &&
	       !is_covered(entry->queue.stream, entry->submitted);
}

void ledger_visit_unsettled(void (*visit)(const struct origin *origin, void *argument),
			    void *argument)
{
	pthread_mutex_lock(&lock);
	for (int number = 0; number < 1 << SET_BITS; number++)
		for (int way = 0; way < WAYS; way++)
			if (sets[number].ids[way] && is_unsettled(&entries[number][way]))
				visit(&entries[number][way].origin, argument);
	pthread_mutex_unlock(&lock);
}
