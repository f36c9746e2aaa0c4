#include "base/stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	STACK_BYTES = 2 * 1024 * 1024,
};

static struct {
	int (*run)(int argc, char *argv[]);
	int argc;
	char **argv;
	int status;
} call;

static void make_call(void)
{
	call.status = call.run(call.argc, call.argv);
}

int run_with_enough_stack(int (*run)(int argc, char *argv[]), int argc, char *argv[])
{
	static ucontext_t caller;
	static ucontext_t callee;
	struct rlimit limit;
	pthread_attr_t threads;

	if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= STACK_BYTES)
		return run(argc, argv);
	pthread_attr_init(&threads);
	pthread_attr_setstacksize(&threads, STACK_BYTES);
	pthread_setattr_default_np(&threads);
	pthread_attr_destroy(&threads);
	call = (__typeof__(call)){run, argc, argv, 0};

	void *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

	if (stack == MAP_FAILED || getcontext(&callee) != 0)
		return call.run(call.argc, call.argv);
	mprotect(stack, (size_t)getpagesize(), PROT_NONE);
	callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
	callee.uc_link = &caller;
	makecontext(&callee, make_call, 0);
	swapcontext(&caller, &callee);
	return call.status;
}
