#include "collectors/cuda/api.h"

#include <fnmatch.h>
#include <stdio.h>

#include "collectors/core/collector.h"

enum {
	MAX_CALLBACK_IDS = 2048, /* CUDA 13 has about 800 in a domain */
};

/* Patterns are for names without their suffixes, and with the runtime's "cuda" cut to "cu". The
 * first match counts. A shape holds for the driver alone. */
static const struct rule {
	const char *pattern;
	enum api_role role;
	enum api_shape shape;
} rules[] = {
	{"cuLaunchKernel", API_LAUNCH, SHAPE_LAUNCH},
	{"cuLaunchCooperativeKernel", API_LAUNCH, SHAPE_LAUNCH},
	{"cuLaunchKernelEx*", API_LAUNCH, SHAPE_LAUNCH_WITH_CONFIG},
	{"cuGraphLaunch", API_GRAPH_LAUNCH, SHAPE_GRAPH_LAUNCH},
	{"cuCtxSynchronize", API_SYNC, SHAPE_CONTEXT_SYNC},
	{"cuDeviceSynchronize", API_SYNC, SHAPE_NONE},
	{"cuThreadSynchronize", API_SYNC, SHAPE_NONE},
	{"cuStreamSynchronize", API_SYNC, SHAPE_STREAM_SYNC},
	{"cuEventSynchronize", API_SYNC, SHAPE_EVENT_SYNC},
	{"cuStreamQuery", API_POLL, SHAPE_STREAM_SYNC},
	{"cuEventQuery", API_POLL, SHAPE_EVENT_SYNC},
	{"cuEventRecord", API_ORDER, SHAPE_EVENT_RECORD},
	{"cuEventRecordWithFlags", API_ORDER, SHAPE_EVENT_RECORD},
	{"cuStreamWaitEvent", API_ORDER, SHAPE_STREAM_WAIT},
	{"cuMemcpyDtoH", API_PLAIN, SHAPE_BLOCKING_DOWNLOAD},
	{"cuMemcpy", API_PLAIN, SHAPE_COPY},
	{"cuMemcpyAsync", API_PLAIN, SHAPE_COPY},
	{"cuMemcpy[DH]to[DH]*", API_PLAIN, SHAPE_COPY},
	{"cuMemAlloc", API_ALLOCATE, SHAPE_ALLOCATE},
	{"cuMemAllocAsync", API_ALLOCATE, SHAPE_ALLOCATE},
	{"cuMemAllocManaged", API_ALLOCATE, SHAPE_ALLOCATE_MANAGED},
	{"cuMemAlloc*", API_ALLOCATE, SHAPE_NONE},
	{"cuMalloc*", API_ALLOCATE, SHAPE_NONE},
	{"cu*HostAlloc", API_ALLOCATE, SHAPE_NONE},
	{"cuMemCreate", API_ALLOCATE, SHAPE_NONE},
	{"cuArray*Create", API_ALLOCATE, SHAPE_NONE},
	{"cuStreamBeginCapture*", API_PLAIN, SHAPE_BEGIN_CAPTURE},
	{"cuStreamEndCapture", API_PLAIN, SHAPE_END_CAPTURE},
	{"cuProfilerStart", API_PROFILER_START, SHAPE_NONE},
	{"cuProfilerStop", API_PROFILER_STOP, SHAPE_NONE},
};

static const char *const getters[] = {
	"cu*LastError",
	"cuGetDevice",
	"cuGetError*",
	"cuGetProc*",
	"cuGetExportTable",
	"cuGetDriverEntryPoint*",
	"cuCtxGet*",
	"cuCtx*Current",
	"cuDeviceGet*",
	"cuDeviceTotalMem",
	"cuDevicePrimaryCtxGetState",
	"cuDriverGetVersion",
	"cuFuncGet*",
	"cuKernelGet*",
	"cuLibraryGet*",
	"cuModuleGet*",
	"cuPointerGet*",
	"cuMemGetAddressRange",
	"cuOccupancy*",
	"cuStreamGet*",
	"cuStreamIsCapturing",
	"cu*CallConfiguration",
	"cuGetKernel",
	"cuThreadExchangeStreamCaptureMode",
};

static struct api apis[2][MAX_CALLBACK_IDS];

/* `name` is such as "cudaLaunchKernel_ptsz_v7000" or "__cudaPopCallConfiguration". */
static struct api classify(const char *name, bool is_driver)
{
	struct api api = {.is_driver = is_driver, .per_thread_stream = strstr(name, "_pt") != NULL};
	char stem[128];

	name += strspn(name, "_");
	name += strnlen(name, strlen(is_driver ? "cu" : "cuda"));
	snprintf(stem, sizeof(stem), "cu%.*s", (int)strcspn(name, "_"), name);
	for (size_t index = 0; index < sizeof(getters) / sizeof(*getters); index++)
		if (fnmatch(getters[index], stem, 0) == 0)
			api.role = API_GETTER;
	for (size_t index = 0; index < sizeof(rules) / sizeof(*rules); index++) {
		if (fnmatch(rules[index].pattern, stem, 0) == 0) {
			api.role = rules[index].role;
			api.shape = is_driver ? rules[index].shape : SHAPE_NONE;
			break;
		}
	}
	if (api.shape == SHAPE_CONTEXT_SYNC && strstr(name, "_v2"))
		api.shape = SHAPE_NAMED_CONTEXT_SYNC;
	/* The first versions of these took 32-bit addresses and sizes. */
	if ((strcmp(stem, "cuMemAlloc") == 0 || fnmatch("cuMemcpy?to?*", stem, 0) == 0) &&
	    !strstr(name, "_v2"))
		api.shape = SHAPE_NONE;
	return api;
}

static bool is_wanted(struct api api)
{
	if (!trace_core_has_option(OPTION_CUDA_KERNELS_ONLY))
		return api.role != API_GETTER || trace_core_has_option(OPTION_CUDA_ALL_CALLS);
	if (api.role == API_PROFILER_START || api.role == API_PROFILER_STOP)
		return true;
	return api.is_driver &&
	       (api.role == API_LAUNCH || api.role == API_GRAPH_LAUNCH ||
		api.shape == SHAPE_BEGIN_CAPTURE || api.shape == SHAPE_END_CAPTURE);
}

static void enable_domain(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
	bool is_driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;

	for (uint32_t id = 1; id < MAX_CALLBACK_IDS; id++) {
		const char *name = NULL;

		if (cupti.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name)
			continue;
		apis[is_driver][id] = classify(name, is_driver);
		if (is_wanted(apis[is_driver][id]))
			cupti.cuptiEnableCallback(1, subscriber, domain, id);
	}
}

void api_enable(CUpti_SubscriberHandle subscriber)
{
	static const CUpti_CallbackId resources[] = {
		CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
		CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
		CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
		CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
	};

	enable_domain(subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
	enable_domain(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
	for (size_t index = 0; index < sizeof(resources) / sizeof(*resources); index++)
		cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
					  resources[index]);
}

struct api api_find(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	return apis[domain == CUPTI_CB_DOMAIN_DRIVER_API][id % MAX_CALLBACK_IDS];
}
