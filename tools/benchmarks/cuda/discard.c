/* The least that a CUPTI tracer can cost: it has work recorded, and throws the records away. The
 * driver loads it through CUDA_INJECTION64_PATH. DISCARD lists what it asks for beside kernels, and
 * DISCARD_BUFFER_KB gives the size of its buffers. */
#include <cupti.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(misc-unused-parameters): the signatures are NVIDIA's. */

#define CHECK(call) ((call) == CUPTI_SUCCESS ? (void)0 : abort())

static size_t buffer_bytes = 8 << 20;

static void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
	*buffer = malloc(buffer_bytes);
	*size = buffer_bytes;
	*max_records = 0;
}

static void CUPTIAPI discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
			     size_t used)
{
	free(buffer);
}

static void CUPTIAPI ignore(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			    const void *data)
{
}

static int wants(const char *word)
{
	const char *list = getenv("DISCARD");

	return list && strstr(list, word);
}

static void follow_launches(void)
{
	CUpti_SubscriberHandle subscriber;

	CHECK(cuptiSubscribe(&subscriber, ignore, NULL));
	CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
				  CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
	CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
				  CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx));
	CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
				  CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernelExC_v11060));
	CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
				  CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000));
}

int InitializeInjection(void)
{
	const char *buffer_kb = getenv("DISCARD_BUFFER_KB");

	if (buffer_kb)
		buffer_bytes = strtoul(buffer_kb, NULL, 10) << 10;
	CHECK(cuptiActivityRegisterCallbacks(lend, discard));
	CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
	if (wants("transfers")) {
		CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
		CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
	}
	if (wants("calls")) {
		CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME));
		CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER));
	}
	if (wants("allocations"))
		CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMORY2));
	if (wants("callbacks"))
		follow_launches();
	return 1;
}

/* NOLINTEND(misc-unused-parameters) */
