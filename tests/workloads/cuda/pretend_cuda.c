/* Stands in for the driver, CUPTI and NVML, and constructs the records that one healthy GPU cannot
 * give. Copies of it go by each library's name, and share the state of the first, which is loaded
 * globally. A copy named libcupti.so.N is CUPTI N; PRETEND_DRIVER and PRETEND_CAPABILITY give the
 * driver's version and the GPU's. With PRETEND_MIG, the devices are instances of one GPU. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* NOLINTBEGIN(misc-unused-parameters): the signatures are NVIDIA's. */

#define DRIVER_CALL(name) CUPTI_DRIVER_TRACE_CBID_##name

enum {
	GPUS = 2,
	GPU_ADDRESSES = 1 << 20, /* a pointer's device is its address divided by this */
};

struct {
	CUpti_CallbackFunc callback;
	CUpti_BuffersCallbackRequestFunc request;
	CUpti_BuffersCallbackCompleteFunc complete;
	uint32_t correlation;
} shared;

static int setting(const char *name, int otherwise)
{
	const char *value = getenv(name);

	return value ? (int)strtol(value, NULL, 10) : otherwise;
}

/* Its arguments do not matter, so it need not have the header's type. */
#define SUCCEEDS(name)                                                                             \
	int name##_succeeds(void) __asm__(#name);                                                  \
	int name##_succeeds(void)                                                                  \
	{                                                                                          \
		return 0;                                                                          \
	}

/* Stores one answer through its first or second argument. */
#define ANSWERS(name, parameters, value)                                                           \
	int name##_answers parameters __asm__(#name);                                              \
	int name##_answers parameters                                                              \
	{                                                                                          \
		*answer = value;                                                                   \
		return 0;                                                                          \
	}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static uint32_t own_version(void)
{
	Dl_info self;

	dladdr(own_version, &self);

	long major = strtol(strrchr(self.dli_fname, '.') + 1, NULL, 10);

	return major == 13 ? 130000 : major == 12 ? 26 : major == 11 ? 18 : 12;
}

SUCCEEDS(cuDeviceGetName)
SUCCEEDS(cuDeviceGetPCIBusId)
SUCCEEDS(cuDeviceTotalMem_v2)
SUCCEEDS(cuFuncGetAttribute)
SUCCEEDS(cuMemGetInfo_v2)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuptiUnsubscribe)
SUCCEEDS(cuptiEnableCallback)
SUCCEEDS(cuptiGetContextId)
SUCCEEDS(cuptiGetDeviceId)
SUCCEEDS(cuptiGetGraphNodeId)
SUCCEEDS(cuptiGetStreamIdEx)
SUCCEEDS(cuptiActivityEnable)
SUCCEEDS(cuptiActivityDisable)
SUCCEEDS(cuptiActivityFlushAll)
SUCCEEDS(cuptiActivityGetNumDroppedRecords)
SUCCEEDS(cuptiActivityConfigureUnifiedMemoryCounter)
SUCCEEDS(nvmlInit_v2)
SUCCEEDS(nvmlDeviceGetHandleByIndex_v2)
SUCCEEDS(nvmlDeviceGetName)
SUCCEEDS(nvmlDeviceGetUtilizationRates)
SUCCEEDS(nvmlDeviceGetPowerUsage)
SUCCEEDS(nvmlDeviceGetClockInfo)
SUCCEEDS(nvmlDeviceGetMaxClockInfo)
SUCCEEDS(nvmlDeviceGetUUID)
ANSWERS(cuDriverGetVersion, (int *answer), setting("PRETEND_DRIVER", 13000))
ANSWERS(cuGetErrorName, (int code, const char **answer), "CUDA_ERROR_LAUNCH_TIMEOUT")
ANSWERS(cuDeviceGetCount, (int *answer), GPUS)
ANSWERS(cuDeviceGetAttribute, (int *answer), 1)
ANSWERS(cuDeviceGetUuid_v2, (CUuuid * answer, int device), (CUuuid){{(char)device}})
ANSWERS(cuDeviceGetUuid, (CUuuid * answer, int device),
	(CUuuid){{(char)setting("PRETEND_MIG", device)}})
ANSWERS(cuCtxGetDevice, (int *answer), 0)
ANSWERS(cuptiGetVersion, (uint32_t * answer), own_version())
ANSWERS(cuptiGetResultString, (int code, const char **answer), "an error")
ANSWERS(cuptiGetTimestamp, (uint64_t * answer), now_ns())
ANSWERS(nvmlDeviceGetCount_v2, (int *answer), GPUS)
ANSWERS(nvmlDeviceGetHandleByPciBusId_v2, (char *address, const char **answer), "whole")
ANSWERS(nvmlDeviceGetHandleByUUID, (char *uuid, const char **answer),
	*uuid == 'M' ? "part" : "whole")
ANSWERS(nvmlDeviceGetMigMode, (void *device, int *answer), getenv("PRETEND_MIG") != NULL)
ANSWERS(nvmlDeviceGetIndex, (void *device, int *answer), 0)

int nvmlDeviceGetMemoryInfo(const char *device, uint64_t total_free_used[3])
{
	total_free_used[2] = strcmp(device, "whole") == 0 ? 7000 : 1000;
	return 0;
}

int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor)
{
	*major = setting("PRETEND_CAPABILITY", 90) / 10;
	*minor = setting("PRETEND_CAPABILITY", 90) % 10;
	return 0;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *asked, void **answers,
				CUdeviceptr address)
{
	for (unsigned index = 0; index < count; index++)
		if (asked[index] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
			*(int *)answers[index] = CU_MEMORYTYPE_DEVICE;
		else if (asked[index] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
			*(int *)answers[index] = (int)(address / GPU_ADDRESSES);
	return CUDA_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
	shared.callback = callback;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
					   CUpti_BuffersCallbackCompleteFunc complete)
{
	shared.request = request;
	shared.complete = complete;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
	*name = domain != CUPTI_CB_DOMAIN_DRIVER_API  ? NULL
		: id == DRIVER_CALL(cuLaunchKernel)   ? "cuLaunchKernel"
		: id == DRIVER_CALL(cuCtxSynchronize) ? "cuCtxSynchronize"
		: id == DRIVER_CALL(cuMemcpy)	      ? "cuMemcpy"
						      : NULL;
	return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

/* A buffer holds one record. */
CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
	*record = *record ? NULL : (CUpti_Activity *)buffer;
	return *record ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

static void deliver(const void *record, size_t bytes)
{
	uint8_t *buffer;
	size_t size, most;

	shared.request(&buffer, &size, &most);
	memcpy(buffer, record, bytes);
	shared.complete(NULL, 0, buffer, size, bytes);
}

static void call(uint32_t id, const void *arguments, const char *kernel, CUresult result)
{
	CUpti_CallbackData data = {.functionParams = arguments,
				   .functionReturnValue = &result,
				   .symbolName = kernel,
				   .context = (CUcontext)&shared,
				   .correlationId = ++shared.correlation};

	cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &data.functionName);
	shared.callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
	data.callbackSite = CUPTI_API_EXIT;
	shared.callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

/* What follows is for the test to call. Returns whether the tracer subscribed. */
int start(void)
{
	void *tracer = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
	int (*initialize)(void) = dlsym(tracer, "InitializeInjection");

	if (!initialize() || !shared.callback)
		return 0;
	shared.callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
			&(CUpti_ResourceData){.context = (CUcontext)&shared});
	call(DRIVER_CALL(cuCtxSynchronize), NULL, NULL, CUDA_SUCCESS);
	return 1;
}

void launch(const char *kernel)
{
	call(DRIVER_CALL(cuLaunchKernel), &(cuLaunchKernel_params){0}, kernel, CUDA_SUCCESS);
}

void launch_in_vain(const char *kernel, CUresult result)
{
	call(DRIVER_CALL(cuLaunchKernel), &(cuLaunchKernel_params){0}, kernel, result);
}

/* The latest launch's kernel starts `offset_ns` from now. With no duration, it has no times. */
void run(const char *kernel, int device, int offset_ns, int duration_ns)
{
	uint64_t start_ns = duration_ns ? now_ns() + offset_ns : 0;
	CUpti_ActivityKernel9 record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
					.name = kernel,
					.deviceId = device,
					.correlationId = shared.correlation,
					.start = start_ns,
					.end = start_ns + duration_ns};

	deliver(&record, sizeof(record));
}

/* Makes the call of this number the latest. */
void return_to(uint32_t correlation)
{
	shared.correlation = correlation;
}

void copy(int to_device, int from_device)
{
	cuMemcpy_params arguments = {(CUdeviceptr)to_device * GPU_ADDRESSES + 8,
				     (CUdeviceptr)from_device * GPU_ADDRESSES, 8};

	call(DRIVER_CALL(cuMemcpy), &arguments, NULL, CUDA_SUCCESS);

	CUpti_ActivityMemcpy5 record = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
					.correlationId = shared.correlation,
					.start = now_ns(),
					.end = now_ns() + 1000};

	deliver(&record, sizeof(record));
}

void synchronize(CUresult result)
{
	call(DRIVER_CALL(cuCtxSynchronize), NULL, NULL, result);
}

/* NOLINTEND(misc-unused-parameters) */
