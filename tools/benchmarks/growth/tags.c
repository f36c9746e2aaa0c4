/* tags COUNT: sends itself so many messages, each with a tag of its own. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char *argv[])
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	int received;

	MPI_Init(&argc, &argv);
	for (int tag = 0; tag < count; tag++)
		MPI_Sendrecv(&tag, 1, MPI_INT, 0, tag, &received, 1, MPI_INT, 0, tag,
			     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	return MPI_Finalize();
}
