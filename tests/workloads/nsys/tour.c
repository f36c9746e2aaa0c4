/* A little of everything that nsys and `trace` both record, on two or more ranks. Rank 0 is late by
 * LATE_MS for the first message, which has 4000 bytes and tag 1. */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

enum {
	LATE_MS = 200,
	ROUNDS = 5,
};

static int out[1000];
static int in[2000];

static void annotate(void)
{
	nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
	nvtxEventAttributes_t range = {
		.version = NVTX_VERSION,
		.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
		.category = 3,
		.colorType = NVTX_COLOR_ARGB,
		.color = 0xff00ff00,
		.payloadType = NVTX_PAYLOAD_TYPE_INT64,
		.payload.llValue = -7,
		.messageType = NVTX_MESSAGE_TYPE_REGISTERED,
		.message.registered = nvtxDomainRegisterStringA(domain, "sweep"),
	};
	nvtxRangeId_t whole = nvtxRangeStartA("whole, of it");

	nvtxDomainNameCategoryA(domain, 3, "smoothing");
	for (int round = 0; round < ROUNDS; round++) {
		nvtxRangePushA("round");
		nvtxDomainRangePushEx(domain, &range);
		usleep(100 * (round + 1));
		nvtxDomainRangePop(domain);
		nvtxRangePop();
	}
	nvtxMarkA("done");
	nvtxRangeEnd(whole);
}

/* Each rank sends to the next, with a tag for each way to do so. */
static void pass_around(MPI_Comm comm)
{
	MPI_Request requests[2];
	int rank;
	int size;

	MPI_Comm_rank(comm, &rank);
	MPI_Comm_size(comm, &size);

	int next = (rank + 1) % size;
	int previous = (rank + size - 1) % size;

	for (int round = 1; round <= ROUNDS; round++) {
		MPI_Irecv(in, 2000, MPI_INT, previous, 2, comm, &requests[0]);
		MPI_Isend(out, 10 * round, MPI_INT, next, 2, comm, &requests[1]);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	MPI_Sendrecv(out, 3, MPI_INT, next, 3, in, 3, MPI_INT, previous, 3, comm,
		     MPI_STATUS_IGNORE);
	MPI_Recv_init(in, 4, MPI_INT, previous, 4, comm, &requests[0]);
	MPI_Send_init(out, 4, MPI_INT, next, 4, comm, &requests[1]);
	for (int round = 0; round < 2; round++) {
		MPI_Startall(2, requests);
		MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
		MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
	}
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}

/* Tag 5 goes to a wildcard that does not block, and tag 6 to one that does. */
static void use_wildcards(int rank)
{
	MPI_Request request;

	if (rank == 0) {
		MPI_Send(out, 5, MPI_INT, 1, 5, MPI_COMM_WORLD);
		MPI_Send(out, 6, MPI_INT, 1, 6, MPI_COMM_WORLD);
	} else if (rank == 1) {
		MPI_Irecv(in, 2000, MPI_INT, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		MPI_Recv(in, 2000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
	}
}

int main(int argc, char *argv[])
{
	MPI_Request request;
	MPI_Comm backwards;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Barrier(MPI_COMM_WORLD);
	nvtxRangePushA("exchange");
	if (rank == 0) {
		usleep(1000 * LATE_MS);
		MPI_Send(out, 1000, MPI_INT, 1, 1, MPI_COMM_WORLD);
	} else if (rank == 1) {
		MPI_Recv(in, 2000, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	nvtxRangePop();
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
	pass_around(backwards);
	use_wildcards(rank);
	annotate();
	MPI_Bcast(out, 10, MPI_INT, 0, backwards);
	MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Ibarrier(MPI_COMM_WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Comm_free(&backwards);
	return MPI_Finalize();
}
