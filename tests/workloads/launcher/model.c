/* A part of a coupled model: all ranks of all parts meet in ROUNDS reductions, and rank 0 prints
 * the last sum. If STALL_FILE is set, rank 0 then makes that file and all wait to be ended. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	ROUNDS = 3,
};

int main(int argc, char *argv[])
{
	const char *stall_file = getenv("STALL_FILE");
	int rank;
	int sum;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int round = 0; round < ROUNDS; round++)
		MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0) {
		printf("sum %d\n", sum);
		fflush(stdout);
	}
	if (stall_file) {
		MPI_Barrier(MPI_COMM_WORLD);
		if (rank == 0 && !fopen(stall_file, "w"))
			return 1;
		for (;;)
			pause();
	}
	MPI_Finalize();
	return 0;
}
