/* A job of three ranks with one of everything that a timeline shows. tests/view/reports.py has its
 * numbers. Rank 0 names a range after each argument. */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

enum {
	ROUNDS = 4,
	SLOW_RANK = 1,
	SLOW_ROUND = 2,
	HALO_TAG = 7,
	HALO_BYTES = 512,
	REVERSED_TAG = 9,
	TINY_RANGES = 6000,
};

static int rank;
static int size;

static void work(const char *name, int ms)
{
	nvtxRangePushA(name);
	if (ms)
		usleep(ms * 1000);
	nvtxRangePop();
}

static void step(int round)
{
	static char sent[HALO_BYTES];
	static char received[HALO_BYTES];
	MPI_Request request;

	nvtxRangePushA("step");
	work("solve", 10);
	if (rank == SLOW_RANK && round == SLOW_ROUND)
		work("refine", 500);
	MPI_Irecv(received, HALO_BYTES, MPI_CHAR, (rank + size - 1) % size, HALO_TAG,
		  MPI_COMM_WORLD, &request);
	MPI_Send(sent, HALO_BYTES, MPI_CHAR, (rank + 1) % size, HALO_TAG, MPI_COMM_WORLD);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Allreduce(MPI_IN_PLACE, &round, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	nvtxRangePop();
}

/* The last rank sends to the first and broadcasts, under other numbers than the world's. */
static void talk_in_reverse(void)
{
	MPI_Comm reversed;
	int value = 0;

	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
	if (rank == size - 1)
		MPI_Send(&value, 1, MPI_INT, size - 1, REVERSED_TAG, reversed);
	if (rank == 0)
		MPI_Recv(&value, 1, MPI_INT, 0, REVERSED_TAG, reversed, MPI_STATUS_IGNORE);
	MPI_Bcast(&value, 1, MPI_INT, 0, reversed);
	MPI_Comm_free(&reversed);
}

static void make_odd_ranges(char *const *names)
{
	nvtxRangeId_t early = nvtxRangeStartA("early");

	for (; *names; names++)
		work(*names, 2);

	nvtxRangeId_t late = nvtxRangeStartA("late");

	nvtxRangeEnd(early);
	for (int done = 0; done < TINY_RANGES; done++)
		work(done == TINY_RANGES / 2 ? "needle" : "tiny", 0);
	nvtxRangeEnd(late);
	nvtxMarkA("mark");
	nvtxRangePushA("unfinished");
	work("inside", 20);
}

int main(int argc, char *argv[])
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int round = 0; round < ROUNDS; round++)
		step(round);
	talk_in_reverse();
	MPI_Finalize();
	if (rank == 0)
		make_odd_ranges(argv + 1);
	return 0;
}
