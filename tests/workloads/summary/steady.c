/* MPI programs whose totals are known. Each writes what only it can know to truth-RANK. */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	THREADS = 3,
	NAP_US = 400 * 1000,
};

static int rank;
static int size;
static FILE *truth;

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Each rank sends to the next, through a communicator that has the ranks in reverse. */
static void exchange(long rounds)
{
	static char sent[4096], room[4096];
	MPI_Comm reversed;
	MPI_Request requests[2], lasting[2];
	int next = size - 1 - (rank + 1) % size;
	int previous = size - 1 - (rank + size - 1) % size;
	long polls = 0;

	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
	MPI_Send_init(sent, 30, MPI_CHAR, next, 3, reversed, &lasting[0]);
	MPI_Recv_init(room, 31, MPI_CHAR, previous, 3, reversed, &lasting[1]);
	for (long round = 0; round < rounds; round++) {
		nvtxRangePushA("round");
		MPI_Irecv(room, sizeof(room), MPI_CHAR, MPI_ANY_SOURCE, 1, reversed, &requests[0]);
		MPI_Isend(sent, 100 + rank, MPI_CHAR, next, 1, reversed, &requests[1]);
		for (int done = 0; !done; polls++)
			MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
		MPI_Sendrecv(sent, 7, MPI_CHAR, next, 2, room, 7, MPI_CHAR, previous, 2, reversed,
			     MPI_STATUS_IGNORE);
		MPI_Startall(2, lasting);
		MPI_Waitall(2, lasting, MPI_STATUSES_IGNORE);
		MPI_Send(sent, 50, MPI_CHAR, MPI_PROC_NULL, 4, reversed);
		MPI_Allreduce(sent, room, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
		nvtxMarkA("done");
		nvtxRangePop();
	}
	fprintf(truth, "%ld\n", polls);
}

static void *receive(void *tag)
{
	MPI_Recv(NULL, 0, MPI_INT, 0, *(int *)tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	return NULL;
}

static void *end_range(void *range)
{
	nvtxRangeEnd(*(nvtxRangeId_t *)range);
	return NULL;
}

/* Several threads of rank 1 wait while rank 0 sleeps. */
static void wait_together(void)
{
	pthread_t threads[THREADS + 1];
	int tags[THREADS];
	nvtxRangeId_t range = nvtxRangeStartA("handed over");
	double start = seconds(CLOCK_MONOTONIC);

	for (int tag = 0; rank == 1 && tag < THREADS; tag++) {
		tags[tag] = tag;
		pthread_create(&threads[tag], NULL, receive, &tags[tag]);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		usleep(3 * NAP_US);
	for (int tag = 0; tag < THREADS; tag++)
		if (rank == 0)
			MPI_Send(NULL, 0, MPI_INT, 1, tag, MPI_COMM_WORLD);
		else
			pthread_join(threads[tag], NULL);
	pthread_create(&threads[THREADS], NULL, end_range, &range);
	pthread_join(threads[THREADS], NULL);
	fprintf(truth, "%.9f\n", seconds(CLOCK_MONOTONIC) - start);
}

__attribute__((noinline)) void burn(double cpu_seconds)
{
	double end = seconds(CLOCK_THREAD_CPUTIME_ID) + cpu_seconds;

	while (seconds(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int spin = 0; spin < 100 * 1000; spin++)
			continue;
}

/* Rank 0 works and then sleeps, while the others wait. */
static void lag(void)
{
	double start = seconds(CLOCK_MONOTONIC);

	if (rank == 0) {
		burn(0.3);
		usleep(NAP_US);
	}

	double useful = seconds(CLOCK_MONOTONIC) - start;

	MPI_Barrier(MPI_COMM_WORLD);
	fprintf(truth, "%.9f %.9f\n", useful, seconds(CLOCK_MONOTONIC) - start);
}

/* Until the file `end` is there. Every hundredth round is a range, and each leaves its wall time.
 */
static void tick(long most_rounds)
{
	int ends = 0;

	nvtxRangePushA("whole");
	for (long round = 0; round < most_rounds && !ends; round++) {
		bool leaves_range_open = round % 100 == 50 || round % 100 == 51;

		if (round % 100 == 50)
			nvtxRangePushA("detail");
		ends = !leaves_range_open && access("end", F_OK) == 0;
		MPI_Allreduce(MPI_IN_PLACE, &ends, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
		if (round % 100 == 52)
			nvtxRangePop();
		fprintf(truth, "%.6f\n", seconds(CLOCK_REALTIME));
		fflush(truth);
		usleep(2000);
	}
	nvtxRangePop();
}

static void invent_names(long count)
{
	char name[32];

	for (long number = 0; number < count; number++) {
		snprintf(name, sizeof(name), "step %ld", number);
		nvtxRangePushA(name);
		nvtxRangePop();
	}
}

int main(int argc, char *argv[])
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	char path[32];
	int provided;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	snprintf(path, sizeof(path), "truth-%d", rank);
	truth = fopen(path, "w");
	if (strcmp(argv[1], "exchange") == 0)
		exchange(count);
	if (strcmp(argv[1], "threads") == 0)
		wait_together();
	if (strcmp(argv[1], "lag") == 0)
		lag();
	if (strcmp(argv[1], "tick") == 0)
		tick(count);
	if (strcmp(argv[1], "names") == 0)
		invent_names(count);
	fclose(truth);
	return MPI_Finalize();
}
