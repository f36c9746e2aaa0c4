/* Three rounds, each with a pushed range around one of the same name, and a started range of that
 * name in the domain "solver". Marks tell what was captured. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static void mark(const char *place, int round)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%d", place, round);
	nvtxMarkA(name);
}

int main(void)
{
	nvtxDomainHandle_t solver = nvtxDomainCreateA("solver");
	nvtxEventAttributes_t named = {.messageType = NVTX_MESSAGE_TYPE_ASCII,
				       .message.ascii = "round"};

	mark("out", 0);
	for (int round = 1; round <= 3; round++) {
		nvtxRangePushA("round");
		nvtxRangePushA("round");
		nvtxRangePop();
		mark("in", round);
		nvtxRangePop();

		nvtxRangeId_t range = nvtxDomainRangeStartEx(solver, &named);

		mark("started", round);
		nvtxDomainRangeEnd(solver, range);
		mark("out", round);
	}
	puts("done");
	return 0;
}
