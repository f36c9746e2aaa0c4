/* The floor of any tracer: two reads of the cycle counter. */
#include "common/ticks.h"
#include "loop.h"

static volatile uint64_t sink;

static void read_twice(void)
{
	sink = ticks_read(true);
	sink = ticks_read(true);
}

int main(int argc, char *argv[])
{
	time_loop(argc, argv, read_twice, 1);
	return 0;
}
