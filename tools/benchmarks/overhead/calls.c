/* MPI calls that cost as little as real ones can: a rank's messages to itself. */
#include <mpi.h>

#include "loop.h"

static void exchange(void)
{
	int value = 0;

	MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
	MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char *argv[])
{
	MPI_Init(&argc, &argv);
	time_loop(argc, argv, exchange, 2);
	return MPI_Finalize();
}
