/* Two ranks, of which rank 0 holds up rank 1 in the way that the argument names. Rank 1 prints how
 * long it was in the calls that waited. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	ROUNDS = 4,
	AWAY_US = 400 * 1000,
	BYTES = 1 << 20,
};

static char buffer[BYTES];
static volatile double sink;

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#define SPIN(seconds)                                                                              \
	for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)                         \
		for (int step = 0; step < 100000; step++)                                          \
	sink += step

__attribute__((noipa)) static void common_work(void)
{
	SPIN(0.16);
}

__attribute__((noipa)) static void extra_work(void)
{
	SPIN(0.14);
}

static void begin_part(const char *scene, int rank, MPI_Request *request)
{
	int peer = 1 - rank;

	if (strcmp(scene, "collective") == 0)
		MPI_Iallreduce(MPI_IN_PLACE, buffer, BYTES / 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
			       request);
	else if ((strcmp(scene, "sender") == 0) == (rank == 0))
		MPI_Isend(buffer, BYTES, MPI_CHAR, peer, 0, MPI_COMM_WORLD, request);
	else
		MPI_Irecv(buffer, BYTES, MPI_CHAR, peer, 0, MPI_COMM_WORLD, request);
}

int main(int argc, char *argv[])
{
	double waited = 0;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Barrier(MPI_COMM_WORLD);
	for (int round = 0; round < ROUNDS; round++) {
		MPI_Request request;

		if (strcmp(argv[1], "work") == 0) {
			common_work();
			if (rank == 0)
				extra_work();
			MPI_Ibarrier(MPI_COMM_WORLD, &request);
		} else {
			/* So that rank 0 has begun, and left, before it could answer. */
			usleep(rank * AWAY_US / 20);
			begin_part(argv[1], rank, &request);
			usleep(rank ? 0 : AWAY_US);
		}
		waited -= MPI_Wtime();
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		waited += MPI_Wtime();
	}
	if (rank == 1)
		printf("%.0f\n", waited * 1e9);
	return MPI_Finalize();
}
