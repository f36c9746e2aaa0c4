/* The least that a CUPTI tracer can cost: it has calls, kernels, copies and memsets recorded, and
 * throws the records away. The driver loads it through CUDA_INJECTION64_PATH. */
#include <cupti.h>
#include <stdlib.h>

enum {
	BUFFER_BYTES = 8 << 20,
};

static void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
	*buffer = malloc(BUFFER_BYTES);
	*size = BUFFER_BYTES;
	*max_records = 0;
}

static void CUPTIAPI discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
			     size_t used)
{
	free(buffer);
}

int InitializeInjection(void)
{
	if (cuptiActivityRegisterCallbacks(lend, discard) ||
	    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
		abort();
	if (!getenv("KERNELS_ONLY") && (cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME) ||
					cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER) ||
					cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) ||
					cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET)))
		abort();
	return 1;
}
