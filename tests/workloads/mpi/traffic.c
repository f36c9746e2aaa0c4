/* Follows the script that tests/mpi/traffic.py wrote for this rank, and logs the truth: each
 * message carries its sender's rank and line, and the receiver writes them down with its own line.
 */
#include <mpi.h>
#include <stdio.h>

enum {
	SEND,
	BSEND,
	ISEND,
	ISSEND,
	START_SEND,
	RECV,
	IRECV,
	MRECV,
	START_RECV,
	CANCEL,
	SENDRECV,
	BARRIER,
	PCONTROL,
	RENEW,
	DRAIN
};
enum {
	WAIT,
	WAITALL,
	WAITANY,
	WAITSOME,
	TEST,
	TESTALL,
	TESTANY,
	TESTSOME
};
enum {
	ANY = -1,
	NONE = -2,
	SLOTS = 256,
	INTS = 32
};

static MPI_Comm comms[4];
static MPI_Datatype types[2];
static MPI_Request requests[SLOTS];
static int data[SLOTS][INTS];
static int lines[SLOTS]; /* of the receive in each slot, or 0 */
static int used;
static int rank;
static FILE *truth;

static int peer_of(int peer)
{
	return peer == ANY ? MPI_ANY_SOURCE : peer == NONE ? MPI_PROC_NULL : peer;
}

static void complete(int method)
{
	MPI_Status statuses[SLOTS];
	int indices[SLOTS];
	int found = 0;
	int flag = 0;

	for (int slot = used - 1; method == WAIT && slot >= 0; slot--)
		MPI_Wait(&requests[slot], MPI_STATUS_IGNORE);
	for (int slot = 0; method == TEST && slot < used; slot += flag)
		MPI_Test(&requests[slot], &flag, statuses);
	if (method == WAITALL)
		MPI_Waitall(used, requests, MPI_STATUSES_IGNORE);
	while (method == TESTALL && !flag)
		MPI_Testall(used, requests, &flag, statuses);
	while (method == WAITANY && found != MPI_UNDEFINED)
		MPI_Waitany(used, requests, &found, statuses);
	while (method == TESTANY && !(flag && found == MPI_UNDEFINED))
		MPI_Testany(used, requests, &found, &flag, MPI_STATUS_IGNORE);
	while (method == WAITSOME && found != MPI_UNDEFINED)
		MPI_Waitsome(used, requests, &found, indices, MPI_STATUSES_IGNORE);
	while (method == TESTSOME && found != MPI_UNDEFINED)
		MPI_Testsome(used, requests, &found, indices, statuses);
}

static void drain(int method)
{
	complete(method);
	for (int slot = 0; slot < used; slot++) {
		if (requests[slot] != MPI_REQUEST_NULL)
			MPI_Request_free(&requests[slot]);
		if (lines[slot] && data[slot][1])
			fprintf(truth, "%d %d %d\n", lines[slot], data[slot][0], data[slot][1]);
	}
	used = 0;
}

static void act(int line, int action, MPI_Comm comm, int peer, int tag, int count,
		MPI_Datatype type, int source)
{
	MPI_Request *request = &requests[used];
	int *buffer = data[used];
	int sent[INTS] = {rank, line};
	MPI_Message message;

	*request = MPI_REQUEST_NULL;
	buffer[0] = rank;
	buffer[1] = action < RECV ? line : 0;
	lines[used++] = action < RECV ? 0 : line;
	switch (action) {
	case SEND:
		MPI_Send(buffer, count, type, peer, tag, comm);
		break;
	case BSEND:
		MPI_Bsend(buffer, count, type, peer, tag, comm);
		break;
	case ISEND:
		MPI_Isend(buffer, count, type, peer, tag, comm, request);
		break;
	case ISSEND:
		MPI_Issend(buffer, count, type, peer, tag, comm, request);
		break;
	case START_SEND:
		MPI_Send_init(buffer, count, type, peer, tag, comm, request);
		MPI_Start(request);
		break;
	case RECV:
		MPI_Recv(buffer, count, type, peer, tag, comm, MPI_STATUS_IGNORE);
		break;
	case IRECV:
	case CANCEL:
		MPI_Irecv(buffer, count, type, peer, tag, comm, request);
		if (action == CANCEL)
			MPI_Cancel(request);
		break;
	case MRECV:
		MPI_Mprobe(peer, tag, comm, &message, MPI_STATUS_IGNORE);
		MPI_Mrecv(buffer, count, type, &message, MPI_STATUS_IGNORE);
		break;
	case START_RECV:
		MPI_Recv_init(buffer, count, type, peer, tag, comm, request);
		MPI_Start(request);
		break;
	default:
		MPI_Sendrecv(sent, count, type, peer, tag, buffer, INTS, MPI_INT, source, tag, comm,
			     MPI_STATUS_IGNORE);
	}
}

static void make_comms(void)
{
	MPI_Comm half;

	comms[0] = MPI_COMM_WORLD;
	MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comms[2]);
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
	MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 99, &comms[3]);
}

int main(int argc, char **argv)
{
	static char attached[1 << 20];
	int action, comm, peer, tag, count, type, source;
	char name[32];

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Buffer_attach(attached, sizeof(attached));
	types[0] = MPI_INT;
	MPI_Type_contiguous(2, MPI_INT, &types[1]);
	MPI_Type_commit(&types[1]);
	make_comms();
	sprintf(name, "truth-%d", rank);
	truth = fopen(name, "w");
	sprintf(name, "script-%d", rank);

	FILE *script = fopen(name, "r");

	for (int line = 1; fscanf(script, "%d %d %d %d %d %d %d", &action, &comm, &peer, &tag,
				  &count, &type, &source) == 7;
	     line++) {
		if (action == BARRIER) {
			MPI_Barrier(MPI_COMM_WORLD);
		} else if (action == PCONTROL) {
			MPI_Pcontrol(count);
		} else if (action == RENEW) {
			MPI_Comm_free(&comms[1]);
			MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
		} else if (action == DRAIN) {
			drain(count);
		} else {
			act(line, action, comms[comm], peer_of(peer),
			    tag == ANY ? MPI_ANY_TAG : tag, count, types[type], peer_of(source));
		}
	}
	fclose(truth);
	return MPI_Finalize();
}
