/* --capture-range nvtx: the range that --nvtx-capture names turns capture on while it is open. */
#pragma once

#include "collectors/nvtx/stacks.h"

/* The functions below are called only if this holds. */
static inline bool trigger_is_set(void)
{
	return unlikely(trace_core_gate.watches_nvtx);
}

/* Before a range is recorded. Returns whether it turned capture on. */
bool trigger_opens(const char *domain, struct message name);

/* Says how the range that turned capture on will end: by a pop of this stack, which does not hold
 * it yet, or by its id. */
void trigger_await_pop(const struct stack *stack);
void trigger_await_end(event_ref range);

/* After a range has ended. */
void trigger_popped(const struct stack *stack);
void trigger_ended(event_ref range);
