/* MPI calls that cost as little as real ones can: each rank's messages to itself. */
#include "ranks.h"

static void exchange(void)
{
	int value = 0;

	MPI_Send(&value, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
	MPI_Recv(&value, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char *argv[])
{
	return time_ranks(argc, argv, exchange, 2);
}
