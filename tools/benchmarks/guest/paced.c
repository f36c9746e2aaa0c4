/* paced RANGES SECONDS: makes that many ranges in bursts, with a sleep after each, and prints how
 * many seconds that took. The sleeps have a fixed length, so they make up for no delay. */
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include "tools/benchmarks/overhead/loop.h"

enum {
	BURSTS = 100,
};

int main(int argc, char *argv[])
{
	if (argc != 3)
		return 2;

	long ranges = strtol(argv[1], NULL, 10);
	double start_ns = now_ns();

	for (long done = 1; done <= ranges; done++) {
		nvtxRangePushA("range");
		nvtxRangePop();
		if (done * BURSTS / ranges != (done - 1) * BURSTS / ranges)
			usleep((useconds_t)(strtod(argv[2], NULL) * 1e6 / BURSTS));
	}
	printf("%f\n", (now_ns() - start_ns) / 1e9);
	return 0;
}
