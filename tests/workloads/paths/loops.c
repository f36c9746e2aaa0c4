/* Loops of work and MPI calls, for one rank or two. A test finds a call's line by its comment. */
#include <mpi.h>
#include <stdlib.h>

#include "../scenes.h"

#define FUNCTION static __attribute__((noipa))
/* Keeps a call from becoming a jump. */
#define STAY() __asm__ volatile("")

enum {
	ROUNDS = 40,
	BURST = 2000
};

static int rank;

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

FUNCTION void work(double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		for (volatile int turn = 0; turn < 20000; turn++)
			;
}

FUNCTION void exchange(int tag)
{
	int sent = 0, received;

	MPI_Sendrecv(&sent, 1, MPI_INT, 0, tag, &received, 1, MPI_INT, 0, tag, /* exchange */
		     MPI_COMM_SELF, MPI_STATUS_IGNORE);
	STAY();
}

FUNCTION void meet(MPI_Comm comm)
{
	MPI_Barrier(comm); /* meet */
	STAY();
}

FUNCTION void after_ocean(void)
{
	meet(MPI_COMM_WORLD);
	STAY();
}

FUNCTION void after_ice(void)
{
	meet(MPI_COMM_WORLD);
	STAY();
}

/* Rank 1 waits for rank 0 through one wrapper, from two callers. */
FUNCTION void waits(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		work(rank ? 0 : 0.009);
		after_ocean();
		work(rank ? 0 : 0.003);
		after_ice();
	}
}

/* The stretch of work begins at a quick call of its own, after a burst of uneven length. */
FUNCTION void uneven_bursts(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		for (int call = 0; call < BURST + round * round % 17; call++)
			exchange(1);
		meet(MPI_COMM_SELF);
		work(0.005);
	}
}

/* It begins at the last of many calls that are all alike. */
FUNCTION void even_bursts(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		for (int call = 0; call < 200; call++)
			exchange(1);
		work(getenv("MORE_WORK") ? 0.012 : 0.003);
	}
}

FUNCTION void polls(void)
{
	MPI_Request request;

	for (int round = 0; round < ROUNDS; round++) {
		work(rank ? 0 : 0.003);
		MPI_Ibarrier(MPI_COMM_WORLD, &request);
		for (int is_done = 0; !is_done;)
			MPI_Test(&request, &is_done, MPI_STATUS_IGNORE); /* poll */
	}
}

/* Most of these loops are over before anything interrupts them. */
FUNCTION void smooth_polls(void)
{
	int is_there;

	for (int round = 0; round < 10 * ROUNDS; round++) {
		exchange(1);
		for (double end = MPI_Wtime() + 0.0016; MPI_Wtime() < end;)
			MPI_Iprobe(0, 9, MPI_COMM_SELF, &is_there, MPI_STATUS_IGNORE); /* probe */
	}
}

FUNCTION void hang(void)
{
	int value;

	for (int call = 0; call < BURST; call++)
		exchange(1);
	puts("hanging");
	fflush(stdout);
	MPI_Recv(&value, 1, MPI_INT, 0, 9, MPI_COMM_SELF, MPI_STATUS_IGNORE); /* hang */
	STAY();
}

int main(int count, char **words)
{
	static const struct scene scenes[] = {
		{"waits", waits}, {"uneven_bursts", uneven_bursts}, {"even_bursts", even_bursts},
		{"polls", polls}, {"smooth_polls", smooth_polls},   {"hang", hang},
	};

	MPI_Init(&count, &words);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	CHECK(PLAY_SCENE(count, words, scenes) == 0);
	MPI_Finalize();
	return 0;
}
