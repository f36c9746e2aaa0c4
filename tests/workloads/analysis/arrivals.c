/* Preloaded into an MPI program. Each rank writes to `arrivals-RANK` when it entered each barrier
 * and reduction, by the host's clock. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum {
	MOST_ARRIVALS = 1 << 16
};

static long long arrivals[MOST_ARRIVALS];
static int arrived;

static void arrive(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (arrived < MOST_ARRIVALS)
		arrivals[arrived++] = now.tv_sec * 1000000000LL + now.tv_nsec;
}

int MPI_Barrier(MPI_Comm comm)
{
	arrive();
	return PMPI_Barrier(comm);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
		  MPI_Comm comm)
{
	arrive();
	return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Finalize(void)
{
	char path[32];
	int rank;

	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	snprintf(path, sizeof(path), "arrivals-%d", rank);

	FILE *file = fopen(path, "w");

	for (int index = 0; file && index < arrived; index++)
		fprintf(file, "%lld\n", arrivals[index]);
	if (file)
		fclose(file);
	return PMPI_Finalize();
}
