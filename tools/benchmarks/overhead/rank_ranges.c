/* Ranges on every rank. */
#include "range.h"
#include "ranks.h"

int main(int argc, char *argv[])
{
	return time_ranks(argc, argv, range, 1);
}
