/* Ranks 0 to 3 wait for ever, each in its own way. Rank 4 aborts the job a second later;
 * given an argument, it does so through a copy of the world. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	MPI_Request requests[3];
	MPI_Comm aborted = MPI_COMM_WORLD;
	int data[3];
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (argc > 1)
		MPI_Comm_dup(MPI_COMM_WORLD, &aborted);
	if (rank == 1 || rank == 2) {
		MPI_Irecv(&data[0], 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[0]);
		MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
		MPI_Irecv(&data[1], 1, MPI_INT, MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, &requests[1]);
		MPI_Issend(&data[2], 1, MPI_INT, 3, 9, MPI_COMM_WORLD, &requests[2]);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		MPI_Recv(data, 2, MPI_INT, 1, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank == 1)
		MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
	if (rank == 2)
		MPI_Waitany(3, requests, data, MPI_STATUS_IGNORE);
	if (rank == 3)
		MPI_Bcast(data, 1, MPI_INT, 4, MPI_COMM_WORLD);
	sleep(1);
	return MPI_Abort(aborted, 5);
}
