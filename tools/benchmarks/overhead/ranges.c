/* Empty NVTX ranges. Built with -pg, each is also a function's entry and exit, which is what a
 * tracer without NVTX has in place of a range. */
#include <nvtx3/nvToolsExt.h>

#include "loop.h"

static __attribute__((noinline)) void range(void)
{
	nvtxRangePushA("range");
	nvtxRangePop();
}

int main(int argc, char *argv[])
{
	time_loop(argc, argv, range, 1);
	return 0;
}
