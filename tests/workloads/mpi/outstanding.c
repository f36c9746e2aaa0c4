/* Posts many receives, sends their messages to itself, and only then waits for them.
 * Usage: outstanding COUNT reverse|shuffled|halves same|tags|mixed
 *
 * Each receive has the exact room for its message, so that a wrong pair shows. It prints the
 * seconds of CPU time between MPI_Init and MPI_Finalize. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	MOST_BYTES = 251
};

static void arrange(int *order, int count, const char *way)
{
	for (int index = 0; index < count; index++)
		order[index] = strcmp(way, "halves") == 0 ? (index + count / 2) % count
							  : count - 1 - index;
	for (int index = count - 1; strcmp(way, "shuffled") == 0 && index > 0; index--) {
		int other = rand() % (index + 1);
		int held = order[index];

		order[index] = order[other];
		order[other] = held;
	}
}

int main(int argc, char **argv)
{
	static char sent[MOST_BYTES], received[MOST_BYTES];
	int count = atoi(argv[1]);
	int is_mixed = strcmp(argv[3], "mixed") == 0;
	int tags = is_mixed ? 7 : strcmp(argv[3], "tags") == 0 ? count : 1;
	MPI_Request *requests = calloc(count, sizeof(MPI_Request));
	int *order = calloc(count, sizeof(*order));

	arrange(order, count, argv[2]);
	MPI_Init(&argc, &argv);

	clock_t start = clock();

	for (int index = 0; index < count; index++) {
		int has_source = is_mixed && rand() % 2;
		int has_tag = is_mixed ? rand() % 8 : tags == 1;

		MPI_Irecv(received, index % MOST_BYTES, MPI_CHAR, has_source ? 0 : MPI_ANY_SOURCE,
			  has_tag ? index % tags : MPI_ANY_TAG, MPI_COMM_WORLD, &requests[index]);
	}
	for (int index = 0; index < count; index++)
		MPI_Send(sent, index % MOST_BYTES, MPI_CHAR, 0, index % tags, MPI_COMM_WORLD);
	for (int index = 0; index < count; index++)
		MPI_Wait(&requests[order[index]], MPI_STATUS_IGNORE);
	printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
	return MPI_Finalize();
}
