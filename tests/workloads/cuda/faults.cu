/* Calls that fail. Each scene prints the codes that it got. */
#include "scenes.h"

__global__ void stray(float *values)
{
	values[1L << 40] = 1;
}

__global__ void __launch_bounds__(128) narrow(float *values)
{
	values[threadIdx.x] = 1;
}

/* The fault surfaces after `innocents` more launches. */
static void illegal(int innocents)
{
	float *values = device_values();

	scale<2><<<GRID, BLOCK>>>(values);
	fill<<<GRID, BLOCK>>>(values, 1);
	CHECK(cudaDeviceSynchronize());
	if (innocents)
		spin<<<1, 1>>>(50000000);
	stray<<<1, 1>>>(values);
	printf("%d\n", cudaPeekAtLastError());
	for (int index = 0; index < innocents; index++)
		fill<<<GRID, BLOCK>>>(values, 2);
	printf("%d\n", cudaDeviceSynchronize()); /* the fault surfaces */
	printf("%d\n", cudaFree(values));
}

static void graph(int)
{
	float *values = device_values();
	cudaGraph_t captured;
	cudaGraphExec_t runnable;

	CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
	fill<<<GRID, BLOCK, 0, cudaStreamPerThread>>>(values, 1);
	stray<<<1, 1, 0, cudaStreamPerThread>>>(values);
	CHECK(cudaStreamEndCapture(cudaStreamPerThread, &captured));
	CHECK(cudaGraphInstantiateWithFlags(&runnable, captured, 0));
	printf("%d\n", cudaGraphLaunch(runnable, cudaStreamPerThread));
	printf("%d\n", cudaDeviceSynchronize());
}

static void refused(int)
{
	float *values = device_values();
	void *huge;

	fill<<<1, 2048>>>(values, 1);
	printf("%d\n", cudaGetLastError());
	narrow<<<1, 256>>>(values);
	printf("%d\n", cudaGetLastError());
	fill<<<1, 32, 100000>>>(values, 1);
	printf("%d\n", cudaGetLastError());
	fill<<<dim3(1, 70000), 32>>>(values, 1);
	printf("%d\n", cudaGetLastError());
	printf("%d\n", cudaMalloc(&huge, 1L << 46)); /* too much */
	printf("%d\n", cudaDeviceSynchronize());
}

int main(int argc, char *argv[])
{
	static const scene scenes[] = {
		{"illegal", illegal}, {"graph", graph}, {"refused", refused}};

	return play_scene(scenes, argc, argv);
}
