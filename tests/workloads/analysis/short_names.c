/* Prints the short name of each argument. */
#include <stdio.h>

#include "base/short_name.h"

int main(int argc, char *argv[])
{
	for (int index = 1; index < argc; index++)
		puts(short_name(argv[index], NULL));
	return 0;
}
