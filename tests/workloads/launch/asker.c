/* Asks the loader about each name among its arguments, in every way, and prints the answers.
 * With -DPLUGIN, a library whose constructor tests weak references. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define WEAK_NAMES(X)                                                                              \
	X(MPI_Init)                                                                                \
	X(PMPI_Send)                                                                               \
	X(mpi_comm_get_attr_)                                                                      \
	X(ncclAllReduce)                                                                           \
	X(GOMP_parallel)                                                                           \
	X(omp_set_lock)                                                                            \
	X(ompt_start_tool)                                                                         \
	X(GOACC_wait)                                                                              \
	X(acc_register_library)                                                                    \
	X(cuptiSubscribe)                                                                          \
	X(InitializeInjection) X(InitializeInjectionNvtx2) X(__isoc23_fscanf) X(close_range)
#define DECLARE(name) void name(void) __attribute__((weak));
#define TEST(name) printf("weak %s %d\n", #name, (name) != NULL);

WEAK_NAMES(DECLARE)

__attribute__((constructor)) static void test_weak_references(void)
{
	WEAK_NAMES(TEST)
}

#ifdef NEEDS_MPI
int MPI_Finalize(void);

int finish(void)
{
	return MPI_Finalize();
}
#endif

#ifndef PLUGIN
static void tell(const void *address)
{
	const char *error = dlerror();

	printf(" %d %s", address != NULL, error ? error : "-");
}

int main(int argc, char **argv)
{
	void *self = dlopen(NULL, RTLD_NOW);

	for (int index = 1; index < argc; index++) {
		const char *name = argv[index];

		printf("%s", name);
		if (strchr(name, '/')) {
			tell(dlopen(name, RTLD_NOW));
		} else {
			tell(dlsym(RTLD_DEFAULT, name));
			tell(dlsym(RTLD_NEXT, name));
			tell(dlsym(self, name));
			tell(dlvsym(RTLD_DEFAULT, name, "OMP_3.0"));
		}
		putchar('\n');
	}
	return 0;
}
#endif
