/* Ranges whose rows are written long before they end, within one that never does. */
#include <nvtx3/nvToolsExt.h>

int main(void)
{
	nvtxRangePushA("endless");
	for (int round = 0; round < 3; round++) {
		nvtxRangePushA("long");
		for (int count = 0; count < 20000; count++)
			nvtxMarkA("within");
		nvtxRangePop();
		nvtxMarkA("after");
	}
	return 0;
}
