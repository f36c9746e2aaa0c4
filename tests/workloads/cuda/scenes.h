/* What the CUDA workloads share: each is a set of scenes, and its first argument picks one. */
#pragma once

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call)                                                                                \
	do {                                                                                       \
		int status = (call);                                                               \
		if (status) {                                                                      \
			fprintf(stderr, "%s:%d: %s gave %d\n", __FILE__, __LINE__, #call, status); \
			exit(1);                                                                   \
		}                                                                                  \
	} while (0)

enum {
	COUNT = 1 << 18,
	BYTES = COUNT * sizeof(float),
	BLOCK = 256,
	GRID = COUNT / BLOCK,
};

__global__ void fill(float *values, float value)
{
	values[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

template <int factor> __global__ void scale(float *values)
{
	values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}

__global__ void spin(long long ns)
{
	long long start, now;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
	do
		asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
	while (now - start < ns);
}

static inline float *device_values(void)
{
	float *values;

	CHECK(cudaMalloc(&values, BYTES));
	return values;
}

struct scene {
	const char *name;
	void (*play)(int number);
};

template <size_t count> int play_scene(const scene (&scenes)[count], int argc, char *argv[])
{
	for (const scene &each : scenes) {
		if (argc > 1 && strcmp(argv[1], each.name) == 0) {
			each.play(argc > 2 ? atoi(argv[2]) : 0);
			return 0;
		}
	}
	fprintf(stderr, "usage: %s SCENE [NUMBER]\n", argv[0]);
	return 2;
}
