/* The ranges that a thread has pushed and not yet popped: a stack for each domain. */
#pragma once

#include "collectors/core/writer.h"
#include "collectors/nvtx/abi.h"

enum {
	STACK_SLOTS = 1 << 16,
};

/* The slots are a circle, so that a program which pushes more than it pops needs no more memory
 * and still ends its recent ranges. Only the pages in use take memory. */
struct stack {
	const char *domain;
	struct stack *next;
	uint64_t depth;
	uint64_t floor; /* the events below this level were overwritten */
	event_ref events[STACK_SLOTS];
};

extern FAST_THREAD_LOCAL struct stack *thread_stacks;

struct stack *stack_create(const char *domain);
void stack_note_forgotten(void);

/* The latest range that this thread pushed and has not popped, in any domain, or 0. */
EXPORTED event_ref trace_nvtx_innermost(void);

/* This thread's stack for a domain. NULL when out of memory. */
static inline struct stack *stack_of(const char *domain)
{
	for (struct stack *stack = thread_stacks; likely(stack); stack = stack->next)
		if (likely(stack->domain == domain))
			return stack;
	return stack_create(domain);
}

/* Returns the range's level, from 0. */
static inline int stack_push(struct stack *stack, event_ref event)
{
	if (unlikely(!stack))
		return NO_RANGE_TO_POP;
	if (unlikely(stack->depth - stack->floor == STACK_SLOTS))
		stack->floor++;
	stack->events[stack->depth % STACK_SLOTS] = event;
	return (int)(stack->depth++ & INT32_MAX);
}

/* Ends the top range, and returns its level. */
static inline int stack_pop(struct stack *stack)
{
	if (unlikely(!stack || !stack->depth))
		return NO_RANGE_TO_POP;
	if (likely(--stack->depth >= stack->floor)) {
		event_end(stack->events[stack->depth % STACK_SLOTS]);
	} else {
		stack->floor = stack->depth;
		stack_note_forgotten();
	}
	return (int)(stack->depth & INT32_MAX);
}
