/* What the driver looks for in the library that CUDA_INJECTION64_PATH names. */
#include "collectors/cuda/entry.h"

EXPORTED int InitializeInjection(void)
{
	return trace_cuda_inject();
}
