/* A world of one process. Several enter MPI_Finalize in turn, and stay until the last has come.
 * Usage: alone PLACE COUNT */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int place, count;

static void await_file(int number)
{
	char name[16];

	snprintf(name, sizeof(name), "%d", number);
	while (access(name, F_OK) != 0)
		usleep(1000);
}

static int on_finalize(MPI_Comm comm, int key, void *value, void *state)
{
	char name[16];

	(void)comm, (void)key, (void)value, (void)state;
	snprintf(name, sizeof(name), "%d", place);
	fclose(fopen(name, "w"));
	await_file(count);
	return MPI_SUCCESS;
}

int main(int argc, char **argv)
{
	int key;

	place = (int)strtol(argv[1], NULL, 10);
	count = (int)strtol(argv[argc - 1], NULL, 10);
	MPI_Init(NULL, NULL);
	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
	MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
	if (place > 1)
		await_file(place - 1);
	usleep(50000);
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
