/* Spins in the function NAME for as many seconds of CPU time as its first argument says. With a
 * negative number, it first removes its own file. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifndef NAME
#define NAME first
#endif

static volatile long sum;

__attribute__((noinline)) void NAME(double seconds)
{
	while ((double)clock() < seconds * CLOCKS_PER_SEC)
		for (int turn = 0; turn < 100000; turn++)
			sum += turn;
}

int main(int argc, char *argv[])
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 0;

	if (seconds < 0)
		unlink(argv[0]);
	NAME(seconds < 0 ? -seconds : seconds);
	return 0;
}
