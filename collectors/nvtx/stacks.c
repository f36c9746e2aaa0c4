#include "collectors/nvtx/stacks.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

FAST_THREAD_LOCAL struct stack *thread_stacks;

static pthread_key_t exit_key;
static bool has_exit_key;

/* A thread's other destructors may still pop, so open ranges get one more round of them. */
static void on_thread_exit(void *last_round)
{
	if (last_round != &exit_key) {
		pthread_setspecific(exit_key, &exit_key);
		return;
	}
	while (thread_stacks) {
		struct stack *stack = thread_stacks;

		thread_stacks = stack->next;
		munmap(stack, sizeof(*stack));
	}
}

static void create_exit_key(void)
{
	has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

struct stack *stack_create(const char *domain)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static atomic_flag failure_noted = ATOMIC_FLAG_INIT;
	int saved_errno = errno;
	/* Not malloc: freeing a block this large would change how glibc serves the program's. */
	struct stack *stack = mmap(NULL, sizeof(*stack), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

	if (stack == MAP_FAILED) {
		if (!atomic_flag_test_and_set(&failure_noted))
			trace_core_note(SEVERITY_ERROR, "nvtx-ends-lost", RECORD_NULL,
					"the program ran out of memory, so some pushed NVTX ranges "
					"have no end");
		errno = saved_errno;
		return NULL;
	}
	stack->domain = domain;
	stack->next = thread_stacks;
	thread_stacks = stack;
	pthread_once(&once, create_exit_key);
	if (has_exit_key)
		pthread_setspecific(exit_key, stack);
	errno = saved_errno;
	return stack;
}

void stack_note_forgotten(void)
{
	static atomic_flag noted = ATOMIC_FLAG_INIT;

	if (!atomic_flag_test_and_set(&noted))
		trace_core_note(SEVERITY_WARNING, "nvtx-ends-lost", RECORD_NULL,
				"NVTX ranges were nested more than %d deep, so the outermost have "
				"no end",
				STACK_SLOTS);
}

event_ref trace_nvtx_innermost(void)
{
	event_ref latest = 0;

	for (const struct stack *stack = thread_stacks; stack; stack = stack->next) {
		event_ref top = stack->events[(stack->depth - 1) % STACK_SLOTS];

		if (stack->depth > stack->floor && top > latest)
			latest = top;
	}
	return latest;
}
