/* Passes small and large messages around a ring, freeing each buffer, which UCX watches for. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char *argv[])
{
	long sum = 0;
	long total;
	int rank;
	int size;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int count = 1; count <= 1 << 20; count *= 4) {
		int *numbers = calloc((size_t)count, sizeof(*numbers));

		numbers[count - 1] = count + rank;
		MPI_Sendrecv_replace(numbers, count, MPI_INT, (rank + 1) % size, 0, MPI_ANY_SOURCE,
				     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		sum += numbers[count - 1];
		free(numbers);
	}
	MPI_Reduce(&sum, &total, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
	if (rank == 0)
		printf("%ld\n", total);
	return MPI_Finalize();
}
