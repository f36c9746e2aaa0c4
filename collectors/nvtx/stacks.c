/* Nothing is freed before the thread ends, so a signal handler never meets memory that is gone. */
#include "collectors/nvtx/stacks.h"

#include <pthread.h>

#include "collectors/nvtx/arena.h"
#include "common/hash.h"

enum {
	FIRST_SLOTS = 16,
	MAX_SLOTS = 1 << 16,
	GROWTH_FACTOR = 4,
};

FAST_THREAD_LOCAL struct thread_stacks thread_stacks;

/* The stacks of named domains. */
static FAST_THREAD_LOCAL struct {
	struct stack **table; /* by hash, and at most half full */
	size_t capacity;
	size_t count;
	struct stack *used; /* a list with at least the recent ones, and those that are not empty */
} named;

static FAST_THREAD_LOCAL struct arena memory;
static pthread_key_t exit_key;
static bool has_exit_key;

/* A thread's other destructors may still pop, so open ranges get one more round of them. */
static void on_thread_exit(void *last_round)
{
	if (last_round != &exit_key) {
		pthread_setspecific(exit_key, &exit_key);
		return;
	}
	memset(&thread_stacks, 0, sizeof(thread_stacks));
	memset(&named, 0, sizeof(named));
	arena_free(&memory);
}

/* Early, since glibc allocates in each thread for a key past its first 32. */
__attribute__((constructor)) static void create_exit_key(void)
{
	has_exit_key =
		trace_core_wants(SOURCE_NVTX) && pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static void *allocate(size_t bytes)
{
	static atomic_flag failure_noted = ATOMIC_FLAG_INIT;
	void *block = arena_allocate(&memory, bytes);

	if (block && has_exit_key)
		pthread_setspecific(exit_key, block);
	if (!block && !atomic_flag_test_and_set(&failure_noted))
		trace_core_note(SEVERITY_ERROR, "nvtx-ends-lost", RECORD_NULL,
				"the program ran out of memory, so some pushed NVTX ranges have no "
				"end");
	return block;
}

static struct stack **slot_of(struct stack **table, size_t capacity, const char *domain)
{
	size_t slot = hash_word(0, (uintptr_t)domain) & (capacity - 1);

	while (table[slot] && table[slot]->domain != domain)
		slot = (slot + 1) & (capacity - 1);
	return &table[slot];
}

static bool grow_table(void)
{
	size_t capacity = named.capacity ? named.capacity * GROWTH_FACTOR : FIRST_SLOTS;
	struct stack **table = allocate(capacity * sizeof(struct stack *));

	if (!table)
		return false;
	for (size_t slot = 0; slot < named.capacity; slot++)
		if (named.table[slot])
			*slot_of(table, capacity, named.table[slot]->domain) = named.table[slot];
	named.table = table;
	named.capacity = capacity;
	return true;
}

struct stack *stack_find(const char *domain)
{
	if (2 * named.count >= named.capacity && !grow_table())
		return NULL;

	struct stack **slot = slot_of(named.table, named.capacity, domain);
	struct stack *stack = *slot ? *slot : allocate(sizeof(*stack));

	if (!stack)
		return NULL;
	named.count += !*slot;
	stack->domain = domain;
	*slot = stack;
	if (!stack->is_listed) {
		stack->is_listed = true;
		stack->next_used = named.used;
		named.used = stack;
	}
	thread_stacks.recent[1] = thread_stacks.recent[0];
	thread_stacks.recent[0] = stack;
	return stack;
}

bool stack_make_room(struct stack *stack)
{
	uint64_t slots = stack->events ? (stack->mask + 1) * GROWTH_FACTOR : FIRST_SLOTS;
	event_ref *events = slots <= MAX_SLOTS ? allocate(slots * sizeof(*events)) : NULL;

	if (!events && !stack->events)
		return false;
	if (events) {
		for (uint64_t level = stack->floor; stack->events && level < stack->depth; level++)
			events[level & (slots - 1)] = stack->events[level & stack->mask];
		stack->events = events;
		stack->mask = slots - 1;
	} else {
		stack->floor++;
	}
	stack->ceiling = stack->floor + stack->mask + 1;
	return true;
}

int stack_pop_forgotten(struct stack *stack)
{
	static atomic_flag noted = ATOMIC_FLAG_INIT;

	if (!stack || !stack->depth)
		return NO_RANGE_TO_POP;
	stack->floor = --stack->depth;
	stack->ceiling--;
	if (!atomic_flag_test_and_set(&noted))
		trace_core_note(SEVERITY_WARNING, "nvtx-ends-lost", RECORD_NULL,
				"NVTX ranges were nested more than %d deep, so the outermost have "
				"no end",
				(int)stack->mask + 1);
	return (int)(stack->depth & INT32_MAX);
}

static event_ref top_of(const struct stack *stack)
{
	return stack->depth > stack->floor ? stack->events[(stack->depth - 1) & stack->mask] : 0;
}

event_ref trace_nvtx_innermost(void)
{
	event_ref latest = top_of(&thread_stacks.of_default);

	for (struct stack **link = &named.used, *stack; (stack = *link);) {
		if (top_of(stack) > latest)
			latest = top_of(stack);
		stack->is_listed = stack->depth || stack == thread_stacks.recent[0] ||
				   stack == thread_stacks.recent[1];
		if (stack->is_listed)
			link = &stack->next_used;
		else
			*link = stack->next_used;
	}
	return latest;
}
