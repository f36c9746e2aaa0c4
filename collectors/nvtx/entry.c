/* What NVTX looks for in the library that NVTX_INJECTION64_PATH names. */
#include "collectors/nvtx/entry.h"

EXPORTED int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
	return trace_nvtx_inject(get_export_table);
}

EXPORTED int InitializeInjectionNvtxExtension(const struct extension *extension)
{
	return trace_nvtx_inject_extension(extension);
}
