/* MPI jobs that end badly, and one that only counts its calls. */
#include <fcntl.h>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	BARRIERS = 100,
	TAG = 42,
};

static int rank;
static int size;

static void many_calls(long count)
{
	for (long done = 0; done < count; done += 2) {
		MPI_Send(&done, 1, MPI_LONG, MPI_PROC_NULL, TAG, MPI_COMM_WORLD);
		MPI_Barrier(MPI_COMM_SELF);
	}
}

static void hang(const char *how)
{
	MPI_Request request;
	int value;
	int done = 0;

	nvtxRangePushA("solve");
	nvtxRangePushA("halo");
	if (strcmp(how, "recv") == 0)
		MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, TAG, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
	MPI_Irecv(&value, 1, MPI_INT, (rank + 1) % size, TAG, MPI_COMM_WORLD, &request);
	while (strcmp(how, "poll") == 0 && !done)
		MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The last rank fails while the others wait for it. */
static void fail(const char *how)
{
	for (int done = 0; done < BARRIERS; done++)
		MPI_Barrier(MPI_COMM_WORLD);
	if (rank != size - 1)
		MPI_Recv(NULL, 0, MPI_INT, size - 1, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	usleep(200 * 1000);
	if (strcmp(how, "MPI_Abort") == 0)
		MPI_Abort(MPI_COMM_WORLD, 7);
	if (strcmp(how, "_exit") == 0)
		_exit(7);
	if (strcmp(how, "abort") == 0)
		abort();
	raise(strcmp(how, "segv") == 0 ? SIGSEGV : SIGKILL);
}

/* After each round of a mark and a barrier, its wall time goes straight into the file. */
static void tick(long rounds, int truth)
{
	struct timespec now;

	nvtxRangePushA("whole");
	for (long done = 0; done < rounds; done++) {
		nvtxMarkA("round");
		MPI_Barrier(MPI_COMM_SELF);
		clock_gettime(CLOCK_REALTIME, &now);
		dprintf(truth, "%ld.%09ld\n", now.tv_sec, now.tv_nsec);
		usleep(5 * 1000);
	}
	nvtxRangePop();
}

static int open_truth(void)
{
	char name[64];

	snprintf(name, sizeof(name), "truth-%s", getenv("SLURM_PROCID"));

	int truth = open(name, O_WRONLY | O_CREAT, 0600);

	dprintf(truth, "%s\n", getenv("SLURM_JOB_ID"));
	return truth;
}

int main(int argc, char *argv[])
{
	if (argc != 3)
		return 2;

	int truth = strcmp(argv[1], "tick") == 0 ? open_truth() : -1;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (strcmp(argv[1], "calls") == 0)
		many_calls(strtol(argv[2], NULL, 10));
	if (strcmp(argv[1], "hang") == 0) {
		many_calls(200 * 1000L);
		hang(argv[2]);
	}
	if (strcmp(argv[1], "fail") == 0)
		fail(argv[2]);
	if (truth >= 0)
		tick(strtol(argv[2], NULL, 10), truth);
	return MPI_Finalize();
}
