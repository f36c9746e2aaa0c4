/* Ranges in one process, which needs no launcher. */
#include "loop.h"
#include "range.h"

int main(int argc, char *argv[])
{
	time_loop(argc, argv, range, 1);
	return 0;
}
