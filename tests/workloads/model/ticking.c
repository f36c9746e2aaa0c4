/* Sets a mark about every millisecond for 0.9 s, with the time as its payload, and prints those
 * times. The second and the fourth fifth of that are in the range "window". */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
	FIFTH_NS = 180 * 1000 * 1000,
};

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void tick_for(long ns)
{
	for (long end = now_ns() + ns, now; (now = now_ns()) < end; usleep(1000)) {
		nvtxMarkEx(&(nvtxEventAttributes_t){.version = NVTX_VERSION,
						    .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
						    .payloadType = NVTX_PAYLOAD_TYPE_INT64,
						    .payload.llValue = now});
		printf("%ld\n", now);
	}
}

int main(void)
{
	for (int fifth = 0; fifth < 5; fifth++) {
		if (fifth % 2)
			nvtxRangePushA("window");
		tick_for(FIFTH_NS);
		if (fifth % 2)
			nvtxRangePop();
	}
	return 0;
}
