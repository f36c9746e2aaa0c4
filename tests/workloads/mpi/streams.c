/* Many messages between two ranks, in the way that the first argument names. Each message's size
 * follows from its place in the stream, so that a wrong pair shows. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
	THREADS = 4,
	MOST_BYTES = 251
};

static int rank;
static int count;
static int tags = 1;

/* Rank 1 gives each receive the exact room, but foresees only some of them. */
static void stream(MPI_Comm comm, int first_tag)
{
	char data[MOST_BYTES] = {0};

	for (int index = 0; index < count; index++) {
		int tag = first_tag + index % tags;
		int bytes = index % MOST_BYTES;
		int source = index % 5 ? 0 : MPI_ANY_SOURCE;
		MPI_Request request;

		if (rank == 0 && index % 100 == 0) {
			MPI_Ssend(data, bytes, MPI_CHAR, 1, tag, comm);
		} else if (rank == 0) {
			MPI_Isend(data, bytes, MPI_CHAR, 1, tag, comm, &request);
			MPI_Wait(&request, MPI_STATUS_IGNORE);
		} else if (index % 2) {
			MPI_Recv(data, bytes, MPI_CHAR, source, tag, comm, MPI_STATUS_IGNORE);
		} else {
			MPI_Irecv(data, bytes, MPI_CHAR, source, tag, comm, &request);
			MPI_Wait(&request, MPI_STATUS_IGNORE);
		}
	}
}

static void *stream_of_thread(void *number)
{
	stream(MPI_COMM_WORLD, *(int *)number);
	return NULL;
}

int main(int argc, char **argv)
{
	int has_threads = strcmp(argv[1], "threads") == 0;
	pthread_t threads[THREADS];
	int numbers[THREADS];
	int level;

	MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
			&level);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	count = atoi(argv[2]);
	if (strcmp(argv[1], "tags") == 0)
		tags = count - count / 20;
	if (!has_threads)
		stream(MPI_COMM_WORLD, 0);
	for (int index = 0; has_threads && index < THREADS; index++) {
		numbers[index] = index;
		pthread_create(&threads[index], NULL, stream_of_thread, &numbers[index]);
	}
	for (size_t index = 0; has_threads && index < THREADS; index++)
		pthread_join(threads[index], NULL);
	return MPI_Finalize();
}
