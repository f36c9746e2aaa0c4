/* Calls MPI from one place for each line of its input, and says when it has. */
#include <mpi.h>
#include <stdio.h>

static void await_line(void)
{
	puts("waiting");
	fflush(stdout);
	getchar();
}

int main(void)
{
	MPI_Init(NULL, NULL);
	await_line();
	MPI_Barrier(MPI_COMM_WORLD); /* the site */
	await_line();
	return MPI_Finalize();
}
