/* Scenes of point-to-point calls, for two ranks. Rank 0 sends. */
#include <time.h>
#include <unistd.h>

#include "scene.h"

static void send_ints(MPI_Comm comm, int count, int tag)
{
	MPI_Send(sent, count, MPI_INT, 1, tag, comm);
}

static void receive_ints(MPI_Comm comm, int count, int tag)
{
	MPI_Recv(received, count, MPI_INT, 0, tag, comm, MPI_STATUS_IGNORE);
}

static void null_requests(MPI_Comm comm)
{
	MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};

	if (rank == 0) {
		send_ints(comm, 1, 0);
		return;
	}
	MPI_Irecv(received, 1, MPI_INT, 0, 0, comm, &requests[1]);
	MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

static void wildcards(MPI_Comm comm)
{
	for (int turn = 0; turn < 4; turn++) {
		MPI_Request request;
		int answer = 0;

		if (rank == 0) {
			send_ints(comm, 1 + turn, 10 + turn);
			continue;
		}
		MPI_Irecv(received, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
		if (turn == 0)
			MPI_Wait(&request, MPI_STATUS_IGNORE);
		if (turn == 1)
			MPI_Waitany(1, &request, &answer, MPI_STATUS_IGNORE);
		if (turn == 2)
			MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
		while (turn == 3 && !answer)
			MPI_Test(&request, &answer, MPI_STATUS_IGNORE);
	}
}

static void polls(MPI_Comm comm)
{
	MPI_Request request;
	int flag;

	MPI_Irecv(received, 1, MPI_INT, 1 - rank, 0, comm, &request);
	for (int turn = 0; turn < 1000; turn++)
		MPI_Iprobe(1 - rank, 1, comm, &flag, MPI_STATUS_IGNORE);
	for (int turn = 0; turn < 500; turn++)
		MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
	/* A loop that polls in two ways. */
	MPI_Comm_rank(comm, &flag);
	for (int turn = 0; turn < 3000; turn++) {
		MPI_Iprobe(1 - rank, 1, comm, &flag, MPI_STATUS_IGNORE);
		MPI_Testany(1, &request, &(int){0}, &flag, MPI_STATUS_IGNORE);
	}
	MPI_Cancel(&request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void polls_amid_work(MPI_Comm comm)
{
	for (int turn = 0; turn < 5; turn++) {
		struct timespec start, now;

		MPI_Iprobe(1 - rank, 1, comm, &(int){0}, MPI_STATUS_IGNORE);
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
		do
			clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
		while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec <
		       1000000);
	}
}

static void polls_amid_sleep(MPI_Comm comm)
{
	for (int turn = 0; turn < 20; turn++) {
		MPI_Iprobe(1 - rank, 1, comm, &(int){0}, MPI_STATUS_IGNORE);
		usleep(1000);
	}
}

static void probes(MPI_Comm comm)
{
	MPI_Message first;
	MPI_Message second;
	MPI_Request request;

	for (int count = 1; rank == 0 && count <= 3; count++)
		send_ints(comm, count, 5);
	if (rank == 0)
		return;
	MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
	MPI_Mprobe(0, 5, comm, &first, MPI_STATUS_IGNORE);
	for (int flag = 0; !flag;)
		MPI_Improbe(MPI_ANY_SOURCE, 5, comm, &flag, &second, MPI_STATUS_IGNORE);
	receive_ints(comm, 3, 5);
	MPI_Imrecv(received, 2, MPI_INT, &second, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Mrecv(received, 1, MPI_INT, &first, MPI_STATUS_IGNORE);
}

static void errors(MPI_Comm comm)
{
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	if (rank == 0) {
		MPI_Send(sent, 1, MPI_INT, 9, 0, comm);
		MPI_Send(sent, 1, MPI_DATATYPE_NULL, 1, 0, comm);
		send_ints(comm, 8, 0);
		send_ints(comm, 3, 0);
	} else {
		receive_ints(comm, -1, 0);
		receive_ints(comm, 2, 0);
		receive_ints(comm, 3, 0);
	}
}

static void persistent(MPI_Comm comm)
{
	MPI_Request requests[2];

	for (int tag = 0; tag < 2; tag++)
		if (rank == 0)
			MPI_Send_init(sent, 1 + tag, MPI_INT, 1, tag, comm, &requests[tag]);
		else
			MPI_Recv_init(&received[8L * tag], 8, MPI_INT, 0, tag, comm,
				      &requests[tag]);
	for (int turn = 0; turn < 3; turn++) {
		MPI_Startall(2, requests);
		MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}

/* The first receive is freed before its message is sent, so its end is never seen. */
static void freed(MPI_Comm comm)
{
	MPI_Request request;

	if (rank == 1) {
		MPI_Irecv(&received[8], 1, MPI_INT, 0, 0, comm, &request);
		MPI_Request_free(&request);
	}
	MPI_Barrier(comm);
	if (rank == 1) {
		receive_ints(comm, 2, 0);
		return;
	}
	MPI_Isend(sent, 1, MPI_INT, 1, 0, comm, &request);
	MPI_Request_free(&request);
	send_ints(comm, 2, 0);
}

/* The type has gaps, and is gone by the time that the receive completes. */
static void derived(MPI_Comm comm)
{
	MPI_Datatype type;
	MPI_Request request;

	MPI_Type_vector(3, 2, 5, MPI_INT, &type);
	MPI_Type_commit(&type);
	if (rank == 0)
		MPI_Isend(sent, 2, type, 1, 0, comm, &request);
	else
		MPI_Irecv(received, 5, type, 0, 0, comm, &request);
	MPI_Type_free(&type);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Each derived type gets the handle of the one before. A size that was remembered would show. */
static void type_sizes(MPI_Comm comm)
{
	const MPI_Datatype elements[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_DOUBLE_INT};
	MPI_Datatype type;

	for (int turn = 0; turn < 10; turn++) {
		MPI_Send(sent, 1, elements[turn % 5], MPI_PROC_NULL, 0, comm);
		MPI_Type_contiguous(2, elements[turn % 5], &type);
		MPI_Type_commit(&type);
		MPI_Send(sent, 1, type, MPI_PROC_NULL, 0, comm);
		MPI_Type_free(&type);
	}
}

static int barrier_on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
	(void)comm, (void)key, (void)value, (void)extra;
	return MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	int key;

	MPI_Init(&argc, &argv);
	PLAY(null_requests);
	PLAY(wildcards);
	PLAY(polls);
	PLAY(polls_amid_work);
	PLAY(polls_amid_sleep);
	PLAY(probes);
	PLAY(errors);
	PLAY(persistent);
	PLAY(freed);
	PLAY(derived);
	PLAY(type_sizes);
	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, barrier_on_delete, &key, NULL);
	MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
	return MPI_Finalize();
}
