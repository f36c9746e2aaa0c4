/* Two programs, told apart by the last letter of their names, that are joined by an
 * inter-communicator. Each rank swaps a number with its twin in the other program. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char *argv[])
{
	MPI_Comm own;
	MPI_Comm both;
	int rank;
	int size;
	int local_rank;
	int twin;
	int sum;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Comm_split(MPI_COMM_WORLD, argv[0][strlen(argv[0]) - 1], rank, &own);
	MPI_Comm_rank(own, &local_rank);
	MPI_Intercomm_create(own, 0, MPI_COMM_WORLD, rank < size / 2 ? size / 2 : 0, 7, &both);
	MPI_Sendrecv(&rank, 1, MPI_INT, local_rank, 5, &twin, 1, MPI_INT, local_rank, 5, both,
		     MPI_STATUS_IGNORE);
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, both);
	printf("%d: twin %d, others' sum %d\n", rank, twin, sum);
	MPI_Finalize();
	return 0;
}
