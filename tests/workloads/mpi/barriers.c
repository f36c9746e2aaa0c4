/* Ten barriers, as a program or as a plug-in. */
#include <mpi.h>
#include <stddef.h>

static int meet(void)
{
	int failures = 0;

	for (int turn = 0; turn < 10; turn++)
		failures += MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS; /* the site */
	return failures;
}

int main(void)
{
	MPI_Init(NULL, NULL);
	return meet() + MPI_Finalize();
}
