/* A serial program that uses MPI only if there is one. */
#include <stdio.h>

int MPI_Initialized(int *flag) __attribute__((weak));

int main(void)
{
	int flag = -1;

	if (MPI_Initialized)
		MPI_Initialized(&flag);
	printf("%s %d\n", MPI_Initialized ? "present" : "absent", flag);
	return 0;
}
