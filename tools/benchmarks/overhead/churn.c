/* For as many seconds as its argument says, uses up whatever a tracer could keep a table of:
 * names, tags, requests, communicators, threads and child processes. */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loop.h"

enum {
	MESSAGES_A_ROUND = 50,
	TAGS = 30000,
};

static void *mark(void *name)
{
	nvtxMarkA(name);
	return NULL;
}

static void exchange(long round)
{
	MPI_Comm comm;
	MPI_Request request;

	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	for (long index = 0; index < MESSAGES_A_ROUND; index++) {
		int tag = (int)((round * MESSAGES_A_ROUND + index) % TAGS);

		MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, tag, comm, &request);
		MPI_Send(NULL, 0, MPI_INT, 0, tag, comm);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	MPI_Comm_free(&comm);
}

static void mark_in_child(char *name)
{
	pid_t child = fork();

	if (child == 0) {
		mark(name);
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

int main(int argc, char *argv[])
{
	double end_ns = now_ns() + (argc > 1 ? strtod(argv[1], NULL) * 1e9 : 0);
	char name[32];
	pthread_t thread;

	MPI_Init(&argc, &argv);
	for (long round = 0; now_ns() < end_ns; round++) {
		snprintf(name, sizeof(name), "round %ld", round);
		nvtxRangePushA(name);
		exchange(round);
		pthread_create(&thread, NULL, mark, name);
		pthread_join(thread, NULL);
		if (round % 50 == 0)
			mark_in_child(name);
		nvtxRangePop();
		usleep(20 * 1000);
	}
	return MPI_Finalize();
}
