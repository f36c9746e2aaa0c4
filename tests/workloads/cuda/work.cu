/* GPU work whose counts and sizes the tests know. */
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "scenes.h"

static void fill_often(float *values, int times, cudaStream_t stream = 0)
{
	for (int index = 0; index < times; index++)
		fill<<<GRID, BLOCK, 0, stream>>>(values, 1);
}

static void counted(int)
{
	float *values = device_values(), *other = device_values(), *pinned;
	float *pageable = (float *)calloc(1, BYTES);

	CHECK(cudaMallocHost(&pinned, BYTES));
	CHECK(cudaMemcpy(values, pageable, BYTES, cudaMemcpyHostToDevice));
	CHECK(cudaMemset(other, 7, BYTES / 2));
	nvtxRangePush("outer");
	fill_often(values, 3);
	nvtxRangePush("inner");
	scale<2><<<dim3(8, 2), 128, 1024>>>(values);
	nvtxRangePop();
	CHECK(cudaMemcpy(other, values, BYTES, cudaMemcpyDeviceToDevice));
	nvtxRangePop();
	CHECK(cudaMemcpyAsync(pinned, other, BYTES, cudaMemcpyDeviceToHost));
	CHECK(cudaDeviceSynchronize());
	printf("%g\n", pinned[0]);
	CHECK(cudaFree(other));
}

__device__ float table[64];

/* Copies and memsets by the less usual calls, each with a size of its own. */
static void shapes(int)
{
	float *values = device_values(), *other = device_values();
	float *host = (float *)calloc(1, BYTES);
	cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
	cudaArray_t array;

	CHECK(cudaMallocArray(&array, &format, 64, 64));
	CHECK(cudaMemcpy2D(values, 512, host, 256, 256, 2, cudaMemcpyHostToDevice));
	CHECK(cudaMemcpy2DToArray(array, 0, 0, host, 256, 256, 3, cudaMemcpyHostToDevice));
	CHECK(cudaMemcpy2DFromArray(host, 256, array, 0, 0, 256, 4, cudaMemcpyDeviceToHost));
	CHECK(cudaMemcpy2DToArray(array, 0, 0, values, 256, 256, 5, cudaMemcpyDeviceToDevice));
	CHECK(cudaMemcpy2DFromArray(values, 256, array, 0, 0, 256, 6, cudaMemcpyDeviceToDevice));
	CHECK(cudaMemcpyToSymbol(table, host, sizeof(table)));
	CHECK(cudaMemcpyPeerAsync(other, 0, values, 0, 4096, cudaStreamPerThread));
	CHECK(cudaMemset2D(values, 512, 1, 256, 7));
	CHECK(cudaDeviceSynchronize());
}

/* A cooperative launch, and one with attributes, in the thread's own stream. */
static void launches(int)
{
	float *values = device_values();
	void *arguments[] = {&values};
	cudaLaunchConfig_t config = {3, BLOCK, 0, cudaStreamPerThread};

	CHECK(cudaLaunchCooperativeKernel(scale<2>, 2, BLOCK, arguments, 0, cudaStreamPerThread));
	CHECK(cudaLaunchKernelEx(&config, fill, values, 1));
	CHECK(cudaDeviceSynchronize());
}

static void graph(int)
{
	float *values = device_values();
	cudaStream_t stream;
	cudaGraph_t captured;
	cudaGraphExec_t runnable;

	CHECK(cudaStreamCreate(&stream));
	CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	fill_often(values, 1, stream);
	scale<3><<<GRID, BLOCK, 0, stream>>>(values);
	spin<<<1, 1, 0, stream>>>(200000);
	CHECK(cudaStreamEndCapture(stream, &captured));
	CHECK(cudaGraphInstantiateWithFlags(&runnable, captured, 0));
	for (int index = 0; index < 10; index++)
		CHECK(cudaGraphLaunch(runnable, stream));
	CHECK(cudaStreamSynchronize(stream));
}

static void use_own_stream(int priority)
{
	float *values = device_values(), *pinned;
	cudaStream_t stream;
	cudaEvent_t done;

	CHECK(cudaMallocHost(&pinned, BYTES));
	CHECK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority));
	CHECK(cudaEventCreate(&done));
	for (int index = 0; index < 25; index++) {
		CHECK(cudaMemcpyAsync(values, pinned, BYTES, cudaMemcpyHostToDevice, stream));
		spin<<<1, 1, 0, stream>>>(1000000);
	}
	CHECK(cudaEventRecord(done, stream));
	CHECK(cudaStreamWaitEvent(stream, done));
	while (cudaEventQuery(done) == cudaErrorNotReady)
		;
	CHECK(cudaEventSynchronize(done));
	CHECK(cudaStreamSynchronize(stream));
}

static void streams(int)
{
	std::thread threads[4];

	for (int index = 0; index < 4; index++)
		threads[index] = std::thread(use_own_stream, -(index % 2));
	for (std::thread &each : threads)
		each.join();
}

/* Needs many registers. */
__global__ void crowded(float *values)
{
	float kept[80];

	for (int index = 0; index < 80; index++)
		kept[index] = ((volatile float *)values)[index];
	for (int index = 0; index < 80; index++)
		((volatile float *)values)[index] = kept[79 - index];
}

/* Prints what CUDA calculates for each launch. */
static void occupancy(int)
{
	float *values = device_values();
	int blocks, per_sm;

	CHECK(cudaDeviceGetAttribute(&per_sm, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
	for (auto kernel : {crowded, scale<2>}) {
		for (int threads : {32, 96, 416}) {
			for (int shared : {0, 9000, 40000}) {
				CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
					&blocks, kernel, threads, shared));
				kernel<<<1, threads, shared>>>(values);
				printf("%.9f\n", (double)blocks * threads / per_sm);
			}
		}
	}
	CHECK(cudaDeviceSynchronize());
}

static void idle(int seconds)
{
	float *values = device_values();

	fill_often(values, 50);
	sleep(seconds);
	fill_often(values, 50);
	CHECK(cudaDeviceSynchronize());
}

/* Never lets the GPU's queue run empty, and is killed after so many kernels of 10 ms. */
static void killed(int kernels)
{
	cudaEvent_t done[2];

	for (cudaEvent_t &each : done)
		CHECK(cudaEventCreate(&each));
	for (int index = 0; index < kernels; index++) {
		spin<<<1, 1>>>(10000000);
		CHECK(cudaEventRecord(done[index % 2]));
		CHECK(cudaEventSynchronize(done[(index + 1) % 2]));
	}
	raise(SIGKILL);
}

/* Five kernels end well before the one that outlasts the process. */
static void hung(int)
{
	fill_often(device_values(), 5);
	CHECK(cudaDeviceSynchronize());
	usleep(500000);
	spin<<<1, 1>>>(4000000000);
	alarm(1);
	cudaDeviceSynchronize();
}

static long resident_bytes()
{
	FILE *file = fopen("/proc/self/statm", "r");
	long pages = 0;

	CHECK(fscanf(file, "%*d %ld", &pages) != 1);
	fclose(file);
	return pages * getpagesize();
}

/* Forty kernels run beside one that outlasts them. Prints how the process grew meanwhile. */
static void persistent(int)
{
	float *values = device_values();
	cudaStream_t beside;

	CHECK(cudaStreamCreateWithFlags(&beside, cudaStreamNonBlocking));
	fill_often(values, 1, beside);
	spin<<<1, 1>>>(6000000000);
	sleep(1);

	long before = resident_bytes();

	for (int index = 0; index < 40; index++) {
		fill_often(values, 1, beside);
		usleep(110000);
	}
	printf("%ld\n", resident_bytes() - before);
	CHECK(cudaDeviceSynchronize());
}

static void forked(int)
{
	float *values = device_values();

	fill_often(values, 5);
	if (fork() == 0)
		exit(0);
	wait(NULL);
	fill_often(values, 5);
	CHECK(cudaDeviceSynchronize());
}

/* The last kernels end just before the process does, which runs no exit handlers. */
static void abrupt(int)
{
	fill_often(device_values(), 5);
	CHECK(cudaDeviceSynchronize());
	_exit(0);
}

static void reset(int)
{
	for (int round = 0; round < 2; round++) {
		fill_often(device_values(), 5);
		CHECK(cudaDeviceSynchronize());
		CHECK(cudaDeviceReset());
	}
}

static void memory(int)
{
	void *first, *leaked, *pooled;

	CHECK(cudaMalloc(&first, 8 << 20));
	CHECK(cudaMalloc(&leaked, 2 << 20)); /* the leak */
	CHECK(cudaFree(first));
	CHECK(cudaMalloc(&first, 4 << 20));
	CHECK(cudaFree(first));
	CHECK(cudaMallocAsync(&pooled, 1 << 20, 0));
	CHECK(cudaFreeAsync(pooled, 0));
	CHECK(cudaDeviceSynchronize());
}

static void managed(int)
{
	float *values;

	CHECK(cudaMallocManaged(&values, BYTES));
	memset(values, 1, BYTES);
	scale<2><<<GRID, BLOCK>>>(values);
	CHECK(cudaDeviceSynchronize());
	memset(values, 0, BYTES);
	CHECK(cudaFree(values));
}

/* Round N has N kernels inside both kinds of capture range, and 10 outside. */
static void rounds(int)
{
	float *values = device_values();

	for (int round = 1; round <= 3; round++) {
		fill_often(values, 10);
		CHECK(cudaProfilerStart());
		nvtxRangePush("round");
		for (int index = 0; index < round; index++)
			scale<2><<<GRID, BLOCK>>>(values);
		nvtxRangePop();
		CHECK(cudaProfilerStop());
	}
	CHECK(cudaDeviceSynchronize());
}

int main(int argc, char *argv[])
{
	static const scene scenes[] = {
		{"counted", counted},	  {"graph", graph},
		{"streams", streams},	  {"idle", idle},
		{"killed", killed},	  {"hung", hung},
		{"forked", forked},	  {"abrupt", abrupt},
		{"reset", reset},	  {"memory", memory},
		{"managed", managed},	  {"rounds", rounds},
		{"occupancy", occupancy}, {"shapes", shapes},
		{"launches", launches},	  {"persistent", persistent},
	};

	return play_scene(scenes, argc, argv);
}
