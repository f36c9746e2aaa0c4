/* edges CALL: for each of the files "go-1" and "go-2", rank 0 makes CALL at once and rank 1 only
 * when the file exists. A rank makes "at-ROUND-RANK" just before it begins to wait. If there is a
 * rank 2, it waits for rank 0 to be done. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void meet(const char *call, int rank)
{
	MPI_Request request;
	int sent = 0;
	int received;

	if (strcmp(call, "MPI_Allreduce") == 0) {
		MPI_Allreduce(&sent, &received, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	} else if (strcmp(call, "MPI_Sendrecv") == 0) {
		MPI_Sendrecv(&sent, 1, MPI_INT, !rank, 0, &received, 1, MPI_INT, !rank, 0,
			     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	} else if (strcmp(call, "MPI_Ssend") == 0) {
		if (rank)
			MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		else
			MPI_Ssend(&sent, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
	} else if (rank) {
		MPI_Send(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
	} else if (strcmp(call, "MPI_Recv") == 0) {
		MPI_Recv(&received, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	} else {
		MPI_Irecv(&received, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
		MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
	}
}

int main(int count, char **words)
{
	char name[32];
	int rank;
	int size;

	MPI_Init(&count, &words);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int round = 1; round <= 2; round++) {
		snprintf(name, sizeof(name), "at-%d-%d", round, rank);
		fclose(fopen(name, "w"));
		snprintf(name, sizeof(name), "go-%d", round);
		while (rank == 1 && access(name, F_OK) != 0)
			usleep(10000);
		if (rank < 2)
			meet(words[1], rank);
		if (size > 2 && rank == 0)
			MPI_Send(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD);
		if (rank == 2)
			MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	MPI_Finalize();
	return 0;
}
