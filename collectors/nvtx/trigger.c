#include "collectors/nvtx/trigger.h"

#include "collectors/core/capture_range.h"
#include "collectors/nvtx/messages.h"

#define NO_RANGE UINT64_MAX

static FAST_THREAD_LOCAL const struct stack *awaited_stack;
static FAST_THREAD_LOCAL uint64_t awaited_depth;
static _Atomic event_ref awaited_range = NO_RANGE;

bool trigger_opens(const char *domain, struct message name)
{
	const struct capture_settings *settings = &trace_core_settings()->capture;

	if (strcmp(settings->nvtx_domain, "*") != 0 &&
	    strcmp(settings->nvtx_domain, domain ? domain : "") != 0)
		return false;

	AUTO_MESSAGE text = message_text(name);

	return text.text.chars && strcmp(text.text.chars, settings->nvtx_range) == 0 &&
	       trace_core_range_opens(CAPTURE_BY_NVTX);
}

void trigger_await_pop(const struct stack *stack)
{
	awaited_stack = stack;
	awaited_depth = stack ? stack->depth : 0;
}

void trigger_await_end(event_ref range)
{
	awaited_range = range;
}

void trigger_popped(const struct stack *stack)
{
	if (!stack || stack != awaited_stack || stack->depth != awaited_depth)
		return;
	awaited_stack = NULL;
	trace_core_range_closes(CAPTURE_BY_NVTX);
}

void trigger_ended(event_ref range)
{
	if (atomic_compare_exchange_strong(&awaited_range, &range, NO_RANGE))
		trace_core_range_closes(CAPTURE_BY_NVTX);
}
