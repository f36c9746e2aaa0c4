/* With -DLIBRARY, an MPI of an ABI that nobody knows. Without, a program that uses it. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Send(const char *text, int count, long type, int peer, int tag, long comm);

#ifdef LIBRARY
int PMPI_Init(int *argc, char ***argv)
{
	return puts("started") < 0;
}

int MPI_Init(int *argc, char ***argv) __attribute__((weak, alias("PMPI_Init")));

int MPI_Send(const char *text, int count, long type, int peer, int tag, long comm)
{
	printf("%s %d %ld %d %d %ld\n", text, count, type, peer, tag, comm);
	return 7;
}
#else
int main(void)
{
	MPI_Init(NULL, NULL);
	return MPI_Send("sent", 1, 2, 3, 4, 5);
}
#endif
