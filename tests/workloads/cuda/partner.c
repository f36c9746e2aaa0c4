/* Another program of the job of currents.f90: partner STEPS MILLISECONDS. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char *argv[])
{
	MPI_Init(&argc, &argv);
	MPI_Barrier(MPI_COMM_WORLD);
	for (int step = 0; step < atoi(argv[1]); step++) {
		double flux = step;

		for (double end = MPI_Wtime() + atof(argv[2]) / 1000; MPI_Wtime() < end;)
			continue;
		MPI_Allreduce(MPI_IN_PLACE, &flux, 1, MPI_DOUBLE_PRECISION, MPI_SUM,
			      MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
