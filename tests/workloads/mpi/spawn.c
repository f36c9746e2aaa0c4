/* Two parents spawn two children, twice. Each exchanges a message with its opposite, and then one
 * with its neighbour in the merged communicator, which is then split in the same way twice. */
#include <mpi.h>
#include <stddef.h>

static void talk(MPI_Comm inter, int is_child)
{
	MPI_Comm merged;
	int data[2] = {0};
	int rank;

	MPI_Comm_rank(inter, &rank);
	MPI_Sendrecv_replace(data, 1, MPI_INT, 1 - rank, 1, 1 - rank, 1, inter, MPI_STATUS_IGNORE);
	MPI_Intercomm_merge(inter, is_child, &merged);
	MPI_Comm_rank(merged, &rank);
	MPI_Sendrecv_replace(data, 2, MPI_INT, (rank + 1) % 4, 2, (rank + 3) % 4, 2, merged,
			     MPI_STATUS_IGNORE);
	for (int turn = 0; turn < 2; turn++) {
		MPI_Comm half;

		MPI_Comm_split(merged, rank % 2, 0, &half);
		MPI_Comm_free(&half);
	}
	MPI_Comm_free(&merged);
	MPI_Comm_disconnect(&inter);
}

int main(int argc, char **argv)
{
	MPI_Comm inter;

	MPI_Init(&argc, &argv);
	MPI_Comm_get_parent(&inter);
	for (int turn = 0; argc == 1 && turn < 2; turn++) {
		MPI_Comm_spawn(argv[0], (char *[]){"a child", NULL}, 2, MPI_INFO_NULL, 1,
			       MPI_COMM_WORLD, &inter, MPI_ERRCODES_IGNORE);
		talk(inter, 0);
	}
	if (argc > 1)
		talk(inter, 1);
	return MPI_Finalize();
}
