/* An NVML with three GPUs. Each draws 100 W more than the one before, GPU 1 is too hot, and GPU 2
 * is too old for GPM. A metric's value is its number. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
	NOT_SUPPORTED = 3,
	NVLINK_RECEIVED = 60,
};

struct query {
	unsigned version, count;
	const int64_t *from_ms, *to_ms;
	struct {
		unsigned id;
		int error;
		double value;
		char *names[3];
	} metrics[];
};

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define ANSWERS(name, parameters, value)                                                           \
	int name parameters                                                                        \
	{                                                                                          \
		*answer = value;                                                                   \
		return 0;                                                                          \
	}
#define RETURNS(name, status)                                                                      \
	int name(void)                                                                             \
	{                                                                                          \
		return status;                                                                     \
	}

RETURNS(nvmlInit_v2, 0)
RETURNS(nvmlDeviceGetHandleByPciBusId_v2, NOT_SUPPORTED)
RETURNS(nvmlDeviceGetHandleByUUID, NOT_SUPPORTED)
RETURNS(nvmlDeviceGetMigMode, NOT_SUPPORTED)
RETURNS(nvmlDeviceGetIndex, NOT_SUPPORTED)
RETURNS(nvmlDeviceGetName, NOT_SUPPORTED)
RETURNS(nvmlDeviceGetCudaComputeCapability, NOT_SUPPORTED)
RETURNS(nvmlDeviceGetMemoryInfo, NOT_SUPPORTED)
RETURNS(nvmlDeviceGetPowerUsage, NOT_SUPPORTED)
/* NOLINTBEGIN(misc-unused-parameters): the signatures are NVIDIA's. */
ANSWERS(nvmlDeviceGetCount_v2, (unsigned *answer), 3)
ANSWERS(nvmlDeviceGetHandleByIndex_v2, (unsigned index, intptr_t *answer), index)
ANSWERS(nvmlDeviceGetUtilizationRates, (intptr_t gpu, unsigned *answer), 90)
ANSWERS(nvmlDeviceGetClockInfo, (intptr_t gpu, int clock, unsigned *answer), gpu == 1 ? 1500 : 2000)
ANSWERS(nvmlDeviceGetMaxClockInfo, (intptr_t gpu, int clock, unsigned *answer), 2000)
ANSWERS(nvmlDeviceGetCurrentClocksThrottleReasons, (intptr_t gpu, uint64_t *answer),
	gpu == 1 ? 0x48 : 0)
ANSWERS(nvmlDeviceGetTotalEnergyConsumption, (intptr_t gpu, uint64_t *answer),
	now_ms() * 100 * (gpu + 1))
ANSWERS(nvmlGpmSampleAlloc, (void **answer), malloc(sizeof(int64_t)))
/* NOLINTEND(misc-unused-parameters) */

int nvmlDeviceGetUUID(intptr_t gpu, char *uuid, unsigned size)
{
	snprintf(uuid, size, "GPU-%d0f3", (int)gpu);
	return 0;
}

int nvmlGpmSampleGet(intptr_t gpu, int64_t *time_ms)
{
	*time_ms = now_ms();
	return gpu == 2 ? NOT_SUPPORTED : 0;
}

int nvmlGpmMetricsGet(struct query *query)
{
	for (unsigned index = 0; index < query->count; index++) {
		unsigned id = query->metrics[index].id;

		query->metrics[index].error = id == NVLINK_RECEIVED ? NOT_SUPPORTED : 0;
		query->metrics[index].value = *query->to_ms > *query->from_ms ? id : 0;
	}
	return 0;
}
