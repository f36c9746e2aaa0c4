/* Lets Python make an NVTX mark. */
#include <nvtx3/nvToolsExt.h>

void mark(void)
{
	nvtxMarkA("work");
}
