/* Uses a GPU badly in the way that its argument names, and prints how much time that lost by the
 * host's own clock. */
#include <cuda_runtime.h>
#include <initializer_list>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const long long MS = 1000000;
static const size_t COPY_BYTES = 256 << 20;

static __device__ long long device_ns()
{
	long long ns;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
	return ns;
}

static __device__ void spin(long long ns)
{
	for (long long start = device_ns(); device_ns() - start < ns;)
		;
}

__global__ void solve(long long ns)
{
	spin(ns);
}

__global__ void smooth(long long ns)
{
	spin(ns);
}

__global__ void aside(long long ns)
{
	spin(ns);
}

static long long now_ns()
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static long long host_work(const char *name, long long ns)
{
	long long start = now_ns();

	nvtxRangePushA(name);
	while (now_ns() - start < ns)
		;
	nvtxRangePop();
	return now_ns() - start;
}

/* With `is_serial`, the host's work comes between the kernels and not beside them. */
static long long steps(bool is_serial)
{
	long long lost = 0;

	for (int step = 0; step < 10; step++) {
		solve<<<1, 1>>>(40 * MS);
		if (is_serial)
			cudaDeviceSynchronize();
		lost += host_work("boundary", 20 * MS) * is_serial;
		cudaDeviceSynchronize();
	}
	solve<<<1, 1>>>(MS);
	return lost;
}

static long long copies(void *host)
{
	long long lost = 0;
	void *device;

	cudaMalloc(&device, COPY_BYTES);
	for (int step = 0; step < 10; step++) {
		long long start = now_ns();

		cudaMemcpy(device, host, COPY_BYTES, cudaMemcpyHostToDevice);
		lost += now_ns() - start;
		solve<<<1, 1>>>(5 * MS);
		cudaDeviceSynchronize();
	}
	cudaFree(device);
	return lost;
}

/* The critical path is `solve`, then `smooth` in another stream, and never `aside`. */
static void streams()
{
	cudaStream_t stream[3];
	cudaEvent_t solved;

	for (cudaStream_t &each : stream)
		cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking);
	cudaEventCreate(&solved);
	for (int step = 0; step < 10; step++) {
		solve<<<1, 1, 0, stream[0]>>>(20 * MS);
		cudaEventRecord(solved, stream[0]);
		aside<<<1, 1, 0, stream[2]>>>(5 * MS);
		cudaStreamWaitEvent(stream[1], solved);
		smooth<<<1, 1, 0, stream[1]>>>(10 * MS);
		cudaDeviceSynchronize();
	}
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "healthy";
	cudaFuncAttributes attributes;
	long long lost = 0;
	void *memory;

	for (auto kernel : {solve, smooth, aside})
		cudaFuncGetAttributes(&attributes, kernel);
	if (!strcmp(scene, "healthy") || !strcmp(scene, "serial")) {
		lost = steps(!strcmp(scene, "serial"));
	} else if (!strcmp(scene, "pageable")) {
		lost = copies(memset(malloc(COPY_BYTES), 1, COPY_BYTES));
	} else if (!strcmp(scene, "pinned")) {
		cudaMallocHost(&memory, COPY_BYTES);
		lost = copies(memory);
		cudaFreeHost(memory);
	} else if (!strcmp(scene, "endless")) {
		solve<<<1, 1>>>(MS);
		cudaDeviceSynchronize();
		smooth<<<1, 1>>>(20000 * MS);
	} else if (!strcmp(scene, "launches")) {
		for (int launch = 0; launch < 20000; launch++)
			solve<<<1, 1>>>(0);
	} else if (!strcmp(scene, "streams")) {
		streams();
	} else if (!strcmp(scene, "errors")) {
		cudaMalloc(&memory, COPY_BYTES);
		solve<<<1, 4096>>>(0);
		solve<<<1, 1>>>(MS);
	}
	cudaDeviceSynchronize();
	printf("%lld\n", lost);
	return 0;
}
