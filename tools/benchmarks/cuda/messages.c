/* Prints the nanoseconds that a small message to itself takes in NCCL, until its kernel has ended:
 * the median of many batches. */
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CHECK(call) ((call) ? abort() : (void)0)

enum {
	BATCHES = 51,
	MESSAGES = 200,
};

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int by_value(const void *left, const void *right)
{
	return (int)(*(const long *)left - *(const long *)right);
}

int main(void)
{
	long each_ns[BATCHES];
	ncclComm_t comm;
	ncclUniqueId id;
	void *from, *to;

	CHECK(cudaMalloc(&from, 1024));
	CHECK(cudaMalloc(&to, 1024));
	CHECK(ncclGetUniqueId(&id));
	CHECK(ncclCommInitRank(&comm, 1, id, 0));
	for (int batch = 0; batch < BATCHES; batch++) {
		long start = now_ns();

		for (int index = 0; index < MESSAGES; index++) {
			CHECK(ncclGroupStart());
			CHECK(ncclSend(from, 256, ncclFloat, 0, comm, 0));
			CHECK(ncclRecv(to, 256, ncclFloat, 0, comm, 0));
			CHECK(ncclGroupEnd());
		}
		CHECK(cudaDeviceSynchronize());
		each_ns[batch] = (now_ns() - start) / MESSAGES;
	}
	qsort(each_ns, BATCHES, sizeof(*each_ns), by_value);
	printf("%ld\n", each_ns[BATCHES / 2]);
	return 0;
}
