/* An empty NVTX range. Built with -pg, it is also a function's entry and exit, which is what a
 * tracer without NVTX has in place of a range. */
#pragma once

#include <nvtx3/nvToolsExt.h>

static __attribute__((noinline)) void range(void)
{
	nvtxRangePushA("range");
	nvtxRangePop();
}
