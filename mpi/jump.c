/* Ends the calls that a longjmp leaves, as it may from an error handler or a signal handler. */
#undef _FORTIFY_SOURCE /* which gives longjmp another name */

#include <dlfcn.h>
#include <errno.h>
#include <setjmp.h>

#include "mpi/entry.h"

/* Where glibc keeps the stack pointer in a jmp_buf. It is xored with a secret, and then rotated. */
#if defined(__x86_64__)
enum {
	STACK_SLOT = 6,
	STACK_ROTATION = 17
};
#else
enum {
	STACK_SLOT = 13,
	STACK_ROTATION = 0
};
#endif

static word scrambled_stack(const jmp_buf buffer)
{
	word kept = ((const word *)(const void *)buffer)[STACK_SLOT];

	return kept >> STACK_ROTATION | kept << (-STACK_ROTATION & 63);
}

static OUT_OF_LINE word callers_stack(void)
{
	__asm__ volatile(""); /* so that it is called */
	return (word)__builtin_dwarf_cfa();
}

/* The secret follows from a buffer whose stack pointer is known. */
static OUT_OF_LINE word stack_of(const jmp_buf target)
{
	jmp_buf own;

	_setjmp(own);
	return scrambled_stack(target) ^ scrambled_stack(own) ^ callers_stack();
}

struct stack {
	word low;
	size_t bytes;
};

static struct stack own_stack(void)
{
	static FAST_THREAD_LOCAL struct stack stack;
	pthread_attr_t attributes;
	void *low;

	if (!stack.bytes && pthread_getattr_np(pthread_self(), &attributes) == 0) {
		if (pthread_attr_getstack(&attributes, &low, &stack.bytes) == 0)
			stack.low = (word)low;
		pthread_attr_destroy(&attributes);
	}
	return stack;
}

/* A jump from or to another stack is a switch between coroutines, and the call may go on later. */
static void before_jump(const jmp_buf buffer)
{
	word latest = (word)call_thread.innermost ?: (word)call_thread.binding;
	word target = latest ? stack_of(buffer) : 0;

	/* A jump within a signal handler leaves no call, and own_stack() is not safe there. */
	if (target <= latest)
		return;

	int saved_errno = errno;
	struct stack stack = own_stack();

	if (target - stack.low < stack.bytes)
		calls_abandon_between(stack.low, target);
	errno = saved_errno;
}

typedef void jump_function(struct __jmp_buf_tag *buffer, int value);

/* The constructor finds it early, since dlsym() is not safe in a signal handler. */
#define WRAP_JUMP(name)                                                                            \
	static jump_function *next_##name;                                                         \
                                                                                                   \
	__attribute__((constructor)) static void find_##name(void)                                 \
	{                                                                                          \
		*(void **)&next_##name = dlsym(RTLD_NEXT, #name);                                  \
	}                                                                                          \
                                                                                                   \
	EXPORTED jump_function wrap_##name __asm__(#name);                                         \
                                                                                                   \
	void wrap_##name(struct __jmp_buf_tag *buffer, int value)                                  \
	{                                                                                          \
		if (!next_##name)                                                                  \
			find_##name();                                                             \
		before_jump(buffer);                                                               \
		next_##name(buffer, value);                                                        \
	}

WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)
