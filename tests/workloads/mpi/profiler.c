/* A tool that works as Darshan does: it defines both names of a call, finds the library's function
 * with RTLD_NEXT, and makes calls of its own as the program starts and ends. It also wraps
 * open(). */
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static MPI_Comm own;
static int barriers;

int open(const char *path, int flags, ...)
{
	va_list more;

	va_start(more, flags);

	int file = NEXT(open)(path, flags, flags & O_CREAT ? va_arg(more, mode_t) : 0);

	va_end(more);
	return file;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int PMPI_Init(int *argc, char ***argv)
{
	int result = NEXT(PMPI_Init)(argc, argv);

	PMPI_Comm_dup(MPI_COMM_WORLD, &own);
	MPI_Bcast(&barriers, 1, MPI_INT, 0, own);
	return result;
}

int MPI_Barrier(MPI_Comm comm)
{
	barriers++;
	return NEXT(MPI_Barrier)(comm);
}

int PMPI_Finalize(void)
{
	PMPI_Barrier(own);
	PMPI_Allreduce(MPI_IN_PLACE, &barriers, 1, MPI_INT, MPI_SUM, own);
	printf("the tool saw %d\n", barriers);
	MPI_Comm_free(&own);
	return NEXT(PMPI_Finalize)();
}

int MPI_Init(int *argc, char ***argv) __attribute__((alias("PMPI_Init")));
int MPI_Finalize(void) __attribute__((alias("PMPI_Finalize")));
