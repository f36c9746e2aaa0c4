/* Heat spreads along a ring that is cut into a piece for each rank. The last rank's piece is
 * twice as long, so the others wait for it: something for a trace to find. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	CELLS = 200 * 1000,
	STEPS = 500,
};

/* cells[0] and cells[count + 1] are copies of the neighbours' edges. */
static void exchange_edges(double *cells, int count, int left, int right)
{
	MPI_Sendrecv(&cells[1], 1, MPI_DOUBLE, left, 0, &cells[count + 1], 1, MPI_DOUBLE, right, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Sendrecv(&cells[count], 1, MPI_DOUBLE, right, 1, &cells[0], 1, MPI_DOUBLE, left, 1,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Returns the piece's heat. */
static double diffuse(double *cells, int count)
{
	double before = cells[0];
	double heat = 0;

	for (int index = 1; index <= count; index++) {
		double own = cells[index];

		cells[index] = (before + 2 * own + cells[index + 1]) / 4;
		before = own;
		heat += cells[index];
	}
	return heat;
}

int main(int argc, char *argv[])
{
	int rank;
	int size;
	double total = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);

	int count = rank == size - 1 ? 2 * CELLS : CELLS;
	double *cells = calloc((size_t)count + 2, sizeof(*cells));

	if (!cells)
		return MPI_Abort(MPI_COMM_WORLD, 1);
	for (int index = 1; index <= count; index++)
		cells[index] = rank + 1;
	for (int step = 0; step < STEPS; step++) {
		exchange_edges(cells, count, (rank + size - 1) % size, (rank + 1) % size);

		double heat = diffuse(cells, count);

		MPI_Allreduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	}
	if (rank == 0)
		printf("heat after %d steps: %.0f\n", STEPS, total);
	free(cells);
	return MPI_Finalize();
}
