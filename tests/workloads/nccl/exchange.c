/* NCCL on two ranks of MPI. `exchange SCENE` prints what each rank knows of itself, as JSON.
 *
 *   counts    every kind of operation: alone, in groups, on a split and a non-blocking
 *             communicator, and in a graph
 *   late      rank 1 is late for a reduction in each step, and then both meet in MPI
 *   sender    the same for a message
 *   graph     the same for a replayed reduction
 *   even      as `late`, and nobody is
 *   crossed   rank 1 waits in MPI, while rank 0 waits in NCCL
 */
#include <mpi.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(call) ((call) ? (void)fprintf(stderr, "failed: %s\n", #call), abort() : (void)0)
#define COUNTED(kind, size, call) (calls[kind]++, bytes[kind] += (size), CHECK(call))

enum {
	STEPS = 20,
	REPLAYS = 5,
	FLOATS = 1000,
};

enum kind {
	ALL_REDUCE,
	ALL_GATHER,
	REDUCE_SCATTER,
	BROADCAST,
	REDUCE,
	SEND,
	RECEIVE,
	KINDS,
};

static const char *const names[] = {"AllReduce", "AllGather", "ReduceScatter", "Broadcast",
				    "Reduce",	 "Send",      "Recv"};
static long calls[KINDS], bytes[KINDS];
static double delay_s, loop_s;
static int rank;
static void *from, *to;
static cudaStream_t stream;

static void sum(ncclComm_t comm, long floats)
{
	COUNTED(ALL_REDUCE, 4 * floats,
		ncclAllReduce(from, to, floats, ncclFloat, ncclSum, comm, stream));
}

static void pass(ncclComm_t comm, int sender)
{
	if (rank == sender)
		COUNTED(SEND, 800, ncclSend(from, 100, ncclDouble, 1 - rank, comm, stream));
	else
		COUNTED(RECEIVE, 800, ncclRecv(to, 100, ncclDouble, 1 - rank, comm, stream));
}

static ncclUniqueId common_id(void)
{
	ncclUniqueId id;

	if (rank == 0)
		CHECK(ncclGetUniqueId(&id));
	MPI_Bcast(&id, sizeof(id), MPI_BYTE, 0, MPI_COMM_WORLD);
	return id;
}

static cudaGraphExec_t capture_sum(ncclComm_t comm)
{
	cudaGraphExec_t replay;
	cudaGraph_t graph;

	CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
	sum(comm, 777);
	CHECK(cudaStreamEndCapture(stream, &graph));
	CHECK(cudaGraphInstantiate(&replay, graph, 0));
	CHECK(cudaGraphDestroy(graph));
	return replay;
}

static void finish(ncclComm_t comm)
{
	ncclResult_t state;

	do {
		usleep(1000);
		CHECK(ncclCommGetAsyncError(comm, &state));
	} while (state == ncclInProgress);
	CHECK(state);
}

static void sum_without_blocking(void)
{
	ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
	ncclComm_t comm;

	config.blocking = 0;
	ncclCommInitRankConfig(&comm, 2, common_id(), rank, &config);
	finish(comm);
	COUNTED(ALL_REDUCE, 4L * 555,
		ncclAllReduce(from, to, 555, ncclFloat, ncclSum, comm, stream) % ncclInProgress);
	finish(comm);
	CHECK(cudaStreamSynchronize(stream));
}

static void use_everything(ncclComm_t world)
{
	ncclComm_t reversed;

	COUNTED(ALL_GATHER, 160, ncclAllGather(from, to, 20, ncclInt64, world, stream));
	COUNTED(REDUCE_SCATTER, 60,
		ncclReduceScatter(from, to, 30, ncclHalf, ncclMax, world, stream));
	COUNTED(BROADCAST, 160, ncclBroadcast(from, to, 40, ncclInt32, 1, world, stream));
	COUNTED(REDUCE, 400, ncclReduce(from, to, 50, ncclDouble, ncclSum, 0, world, stream));
	pass(world, 0);
	CHECK(ncclGroupStart());
	pass(world, 0);
	pass(world, 1);
	CHECK(ncclGroupEnd());
	CHECK(ncclGroupStart());
	sum(world, 60);
	sum(world, 70);
	CHECK(ncclGroupEnd());
	CHECK(cudaStreamSynchronize(stream));
	CHECK(ncclCommSplit(world, 0, -rank, &reversed, NULL));
	sum(reversed, 80);
	CHECK(cudaStreamSynchronize(stream));
	CHECK(ncclCommDestroy(reversed));
	sum_without_blocking();

	cudaGraphExec_t replay = capture_sum(world);

	for (int index = 0; index < REPLAYS; index++)
		CHECK(cudaGraphLaunch(replay, stream));
	CHECK(cudaStreamSynchronize(stream));
	CHECK(cudaGraphExecDestroy(replay));
}

static __attribute__((noinline)) void prepare(int microseconds)
{
	double start = MPI_Wtime();

	usleep(microseconds); /* the delay */
	delay_s += MPI_Wtime() - start;
}

static void run_steps(ncclComm_t world, const char *scene)
{
	cudaGraphExec_t replay = strcmp(scene, "graph") == 0 ? capture_sum(world) : NULL;
	double start = MPI_Wtime();

	for (int step = 0; step < STEPS; step++) {
		prepare(rank == 1 && strcmp(scene, "even") != 0 ? 130000 : 30000);
		if (replay)
			CHECK(cudaGraphLaunch(replay, stream));
		else if (strcmp(scene, "sender") == 0)
			pass(world, 1);
		else
			sum(world, FLOATS);
		CHECK(cudaStreamSynchronize(stream));
		MPI_Barrier(MPI_COMM_WORLD);
	}
	loop_s = MPI_Wtime() - start;
	if (replay)
		CHECK(cudaGraphExecDestroy(replay));
}

static void cross(ncclComm_t world)
{
	puts("hanging");
	fflush(stdout);
	if (rank == 0) {
		sum(world, FLOATS);
		CHECK(cudaStreamSynchronize(stream));
	}
	MPI_Barrier(MPI_COMM_WORLD); /* the barrier */
}

static void print_truth(void)
{
	char text[1000];
	int length = 0;

	for (enum kind kind = 0; kind < KINDS; kind++)
		if (calls[kind])
			length += snprintf(text + length, sizeof(text) - length,
					   "%s\"nccl%s\": [%ld, %ld]", length ? ", " : "",
					   names[kind], calls[kind], bytes[kind]);
	printf("{\"rank\": %d, \"delay_s\": %f, \"loop_s\": %f, \"operations\": {%s}}\n", rank,
	       delay_s, loop_s, text);
}

int main(int argc, char **argv)
{
	ncclComm_t world;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	/* NCCL lets two ranks share a GPU only if it takes them for two hosts. */
	setenv("NCCL_HOSTID", rank ? "second" : "first", 1);
	CHECK(cudaMalloc(&from, 1 << 20));
	CHECK(cudaMalloc(&to, 1 << 20));
	CHECK(cudaStreamCreate(&stream));
	CHECK(ncclCommInitRank(&world, 2, common_id(), rank));
	sum(world, 1);
	pass(world, 1);
	CHECK(cudaStreamSynchronize(stream));
	if (strcmp(argv[1], "counts") == 0)
		use_everything(world);
	else if (strcmp(argv[1], "crossed") == 0)
		cross(world);
	else
		run_steps(world, argv[1]);
	print_truth();
	CHECK(ncclCommDestroy(world));
	CHECK(cudaFree(from));
	CHECK(cudaFree(to));
	MPI_Finalize();
	return 0;
}
