/* NCCL on one GPU: a reduction, a simulated group, then a message to itself on a split
 * communicator. */
#include <nccl.h>
#include <stdlib.h>

#define CHECK(call) ((call) ? abort() : (void)0)

int main(void)
{
	ncclComm_t world, part;
	ncclUniqueId id;
	ncclRedOp_t halving_sum;
	float half = 0.5F;
	void *from, *to;

	CHECK(cudaMalloc(&from, 1 << 20));
	CHECK(cudaMalloc(&to, 1 << 20));
	CHECK(ncclGetUniqueId(&id));
	CHECK(ncclCommInitRank(&world, 1, id, 0));
	/* A plain sum over one rank would be a copy, without a kernel. */
	CHECK(ncclRedOpCreatePreMulSum(&halving_sum, &half, ncclFloat, ncclScalarHostImmediate,
				       world));
	CHECK(ncclAllReduce(from, to, 1000, ncclFloat, halving_sum, world, 0));
	CHECK(ncclBcast(from, 10, ncclInt64, 0, world, 0));
	CHECK(ncclGroupStart());
	CHECK(ncclCommSplit(world, 3, 0, &part, NULL));
	CHECK(ncclGroupEnd());
	CHECK(ncclGroupStart());
	CHECK(ncclBcast(from, 20, ncclInt64, 0, world, 0));
	CHECK(ncclGroupSimulateEnd(&(ncclSimInfo_t)NCCL_SIM_INFO_INITIALIZER));
	CHECK(ncclGroupStart());
	CHECK(ncclSend(from, 500, ncclDouble, 0, part, 0));
	CHECK(ncclRecv(to, 500, ncclDouble, 0, part, 0));
	CHECK(ncclGroupEnd());
	CHECK(cudaDeviceSynchronize());
	CHECK(ncclCommDestroy(part));
	CHECK(ncclCommDestroy(world));
	return 0;
}
