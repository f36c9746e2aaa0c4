/* The other programs of the ocean model's job: rank 0 takes its messages, and rank 1 only runs. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char *argv[])
{
	int rank, step;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (long left = rank == 0 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
		MPI_Recv(&step, 1, MPI_INT, 2, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	return MPI_Finalize();
}
