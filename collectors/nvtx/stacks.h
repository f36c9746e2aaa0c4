/* The ranges that a thread has pushed and not yet popped: a stack for each domain. */
#pragma once

#include "collectors/core/writer.h"
#include "collectors/nvtx/abi.h"

/* The slots grow with the depth, up to a limit. They are a circle, so that a program which pushes
 * more than it pops needs no more memory and still ends its recent ranges. All zeros is empty. */
struct stack {
	uint64_t depth;
	uint64_t floor;	  /* the events below this level were overwritten */
	uint64_t ceiling; /* at this depth the slots are full */
	uint64_t mask;	  /* their number, a power of two, less 1 */
	event_ref *events;
	const char *domain;
	struct stack *next_used;
	bool is_listed;
};

struct thread_stacks {
	struct stack of_default;
	struct stack *recent[2]; /* of other domains, the latest first */
};

extern FAST_THREAD_LOCAL struct thread_stacks thread_stacks;

struct stack *stack_find(const char *domain);
bool stack_make_room(struct stack *stack);
int stack_pop_forgotten(struct stack *stack);

/* The latest range that this thread pushed and has not popped, in any domain, or 0. */
EXPORTED event_ref trace_nvtx_innermost(void);

/* This thread's stack for a domain. NULL when out of memory. */
WRITER_INLINE struct stack *stack_of(const char *domain)
{
	if (!domain)
		return &thread_stacks.of_default;
	for (int index = 0; index < 2; index++)
		if (likely(thread_stacks.recent[index] &&
			   thread_stacks.recent[index]->domain == domain))
			return thread_stacks.recent[index];
	return stack_find(domain);
}

/* Returns the range's level, from 0. */
WRITER_INLINE int stack_push(struct stack *stack, event_ref event)
{
	if (unlikely(!stack) ||
	    (unlikely(stack->depth == stack->ceiling) && !stack_make_room(stack)))
		return NO_RANGE_TO_POP;

	uint64_t level = stack->depth;

	stack->events[level & stack->mask] = event;
	stack->depth = level + 1;
	return (int)(level & INT32_MAX);
}

/* Ends the top range, and returns its level. */
WRITER_INLINE int stack_pop(struct stack *stack)
{
	if (unlikely(!stack || stack->depth == stack->floor))
		return stack_pop_forgotten(stack);

	uint64_t level = --stack->depth;

	event_end(stack->events[level & stack->mask]);
	return (int)(level & INT32_MAX);
}
