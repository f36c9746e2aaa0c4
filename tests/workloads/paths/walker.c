/* Holds the collectors' walk to the compiler's own unwinder. It needs no MPI, and so can be built
 * for another processor. */
#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>

#include "../scenes.h"
#include "collectors/sites/walk.h"

#define FUNCTION static __attribute__((noipa))

_Atomic uint64_t trace_core_unloads;

FUNCTION void compare(void)
{
	void *expected[CODE_PATH_MAX_FRAMES];
	int count = backtrace(expected, CODE_PATH_MAX_FRAMES);
	struct walk walk;

	walk_stack(&walk);
	CHECK(walk.is_whole && walk.count == count && count > 3);
	for (int index = 1; index < count; index++)
		CHECK(walk.addresses[index] == (uintptr_t)expected[index]);
}

FUNCTION int from_libc(const void *one, const void *other)
{
	compare();
	return one < other;
}

FUNCTION void large(void)
{
	char room[200000];

	qsort(room, 9, 1, from_libc);
	__asm__ volatile("");
}

FUNCTION void aligned(int bytes)
{
	_Alignas(256) char fixed[256];

	__asm__ volatile("" : : "r"(fixed), "r"(alloca(bytes)));
	large();
	__asm__ volatile("");
}

FUNCTION void *start(void *unused)
{
	aligned(1000);
	aligned(5000);
	return unused;
}

int main(void)
{
	pthread_t thread;

	start(NULL);
	pthread_create(&thread, NULL, start, NULL);
	return pthread_join(thread, NULL);
}
