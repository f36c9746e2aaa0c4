/* 30 time steps of 5 sweeps each, without annotations. */
#include <mpi.h>
#include <unistd.h>

static volatile int done;

static __attribute__((noinline)) void sweep(void)
{
	usleep(3000);
	MPI_Barrier(MPI_COMM_WORLD);
	done++;
}

static __attribute__((noinline)) void time_step(void)
{
	double change = 1;

	for (volatile int index = 0; index < 5; index++)
		sweep();
	usleep(3000);
	MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	done++;
}

int main(int argc, char *argv[])
{
	MPI_Init(&argc, &argv);
	for (volatile int step = 0; step < 30; step++)
		time_step();
	return MPI_Finalize();
}
