/* MPI calls from stacks that are hard to walk. Each scene makes its call in meet(). */
#include <alloca.h>
#include <dlfcn.h>
#include <malloc.h>
#include <mpi.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../scenes.h"

#define FUNCTION __attribute__((noipa))
#define STAY() __asm__ volatile("" ::: "memory")

static char **arguments;

FUNCTION void meet(void)
{
	int size;

	MPI_Type_size(MPI_INT, &size);
	STAY();
}

/* Calls its argument, with these directives for its unwind table. */
#define CALLER(name, start, lie, end)                                                              \
	void name(void (*callee)(void));                                                           \
	__asm__(".text; .type " #name ", @function; " #name ": " start "; push %rbp;" lie          \
		"; mov $0x7000, %ebp; call *%rdi; pop %rbp; ret;" end "; .size " #name             \
		", . - " #name)

CALLER(without_table, "", "", "");
CALLER(with_wild_base, ".cfi_startproc", ".cfi_def_cfa_offset 0x7ffffff0", ".cfi_endproc");
CALLER(with_wild_pointer, ".cfi_startproc", ".cfi_def_cfa %rbp, 16", ".cfi_endproc");

FUNCTION static void bad_tables(void)
{
	without_table(meet);
	with_wild_base(meet);
	with_wild_pointer(meet);
}

FUNCTION static void aligned_with(int bytes)
{
	_Alignas(256) char fixed[256];

	__asm__ volatile("" : : "r"(fixed), "r"(alloca(bytes)));
	meet();
	STAY();
}

FUNCTION static void aligned(void)
{
	aligned_with(100000);
	STAY();
}

FUNCTION static void recurse(int depth)
{
	depth ? recurse(depth - 1) : meet();
	STAY();
}

static void deep(void)
{
	recurse(1000);
}

FUNCTION static void in_coroutine(void)
{
	meet();
	with_wild_base(meet);
	STAY();
}

/* Each has 16 KB between two pages that are not there, and is gone before the next. */
static void coroutines(void)
{
	meet();
	for (int round = 0; round < 3; round++) {
		char *stack = mmap(NULL, 24576, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		ucontext_t outer, inner;

		CHECK(mprotect(stack + 4096, 16384, PROT_READ | PROT_WRITE) == 0);
		getcontext(&inner);
		inner.uc_stack = (stack_t){.ss_sp = stack + 4096, .ss_size = 16384};
		inner.uc_link = &outer;
		makecontext(&inner, in_coroutine, 0);
		swapcontext(&outer, &inner);
		munmap(stack, 24576);
	}
}

FUNCTION static void *in_thread(void *unused)
{
	for (int call = 0; call < 100; call++)
		meet();
	return unused;
}

static void threads(void)
{
	pthread_t all[4];

	for (int index = 0; index < 4; index++)
		pthread_create(&all[index], NULL, in_thread, NULL);
	for (int index = 0; index < 4; index++)
		pthread_join(all[index], NULL);
}

FUNCTION static void forks(void)
{
	for (int round = 0; round < 2; round++) {
		pid_t child = round ? fork() : 1;

		meet();
		if (!child)
			_exit(0);
	}
	wait(NULL);
}

/* Each plug-in takes the place of the one before. */
FUNCTION static void plugins(void)
{
	for (char **path = arguments + 2; *path; path++) {
		void *plugin = dlopen(*path, RTLD_NOW);
		void (*enter)(void (*)(void)) = dlsym(plugin, "enter");

		printf("%p\n", enter);
		enter(meet);
		dlclose(plugin);
	}
}

/* New paths leave the heap and the descriptors as they were. */
FUNCTION static void traces(void)
{
	meet();

	size_t used = mallinfo2().uordblks;
	int next = dup(0);

	close(next);
	for (int depth = 0; depth < 50; depth++)
		recurse(depth);
	CHECK(mallinfo2().uordblks == used && dup(0) == next);
}

int main(int count, char **words)
{
	static const struct scene scenes[] = {
		{"bad_tables", bad_tables}, {"aligned", aligned}, {"deep", deep},
		{"coroutines", coroutines}, {"threads", threads}, {"forks", forks},
		{"plugins", plugins},	    {"traces", traces},
	};
	int provided;

	arguments = words;
	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
	CHECK(PLAY_SCENE(count, words, scenes) == 0);
	MPI_Finalize();
	return 0;
}
