/* Usage: calls PATTERN CALLS. Prints the nanoseconds of a call, and of two clock reads, in the
 * quickest batch: other work on the machine only ever adds to a batch. A rank talks to itself. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <x86intrin.h>

enum {
	BATCH_CALLS = 1200,
};

static int rank;
static double sent;
static double received;

/* Each pattern returns how many calls it made. */

static int blocking(void)
{
	MPI_Send(&sent, 1, MPI_DOUBLE, rank, 7, MPI_COMM_WORLD);
	MPI_Recv(&received, 1, MPI_DOUBLE, rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	return 2;
}

static int wildcard(void)
{
	MPI_Request request;

	MPI_Irecv(&received, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
	MPI_Send(&sent, 1, MPI_DOUBLE, rank, 7, MPI_COMM_WORLD);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	return 3;
}

static int waitall(void)
{
	MPI_Request requests[2];

	MPI_Irecv(&received, 1, MPI_DOUBLE, rank, 7, MPI_COMM_WORLD, &requests[0]);
	MPI_Isend(&sent, 1, MPI_DOUBLE, rank, 7, MPI_COMM_WORLD, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	return 3;
}

static int allreduce(void)
{
	MPI_Allreduce(&sent, &received, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
	return 1;
}

static int iprobe(void)
{
	MPI_Iprobe(rank, 7, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
	return 1;
}

static int comm_rank(void)
{
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	return 1;
}

static int two_clock_reads(void)
{
	__rdtsc();
	__rdtsc();
	return 1;
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double quickest_ns(int (*pattern)(void), long calls)
{
	double least = 1e18;

	for (long batch = 0; batch < calls / BATCH_CALLS; batch++) {
		double start = now_ns();

		for (int made = 0; made < BATCH_CALLS;)
			made += pattern();

		double taken = now_ns() - start;

		least = taken < least ? taken : least;
	}
	return least / BATCH_CALLS;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} patterns[] = {{"blocking", blocking},	  {"wildcard", wildcard}, {"waitall", waitall},
			{"allreduce", allreduce}, {"iprobe", iprobe},	  {"comm_rank", comm_rank}};

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (size_t index = 0; argc == 3 && index < sizeof(patterns) / sizeof(*patterns); index++)
		if (strcmp(argv[1], patterns[index].name) == 0)
			printf("%f %f\n",
			       quickest_ns(patterns[index].run, strtol(argv[2], NULL, 10)),
			       quickest_ns(two_clock_reads, 1000000));
	return MPI_Finalize();
}
