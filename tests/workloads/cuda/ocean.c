/* A small OpenACC model: so many steps of three kernels, one of them asynchronous. With WITH_MPI,
 * each step also sends a message to rank 0. */
#include <stdio.h>
#include <stdlib.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum {
	CELLS = 4096,
};

static double height[CELLS], speed[CELLS];

static __attribute__((noinline)) void advect(void)
{
#pragma acc parallel loop present(height, speed)
	for (int cell = 0; cell < CELLS; cell++)
		height[cell] += speed[cell];
}

static __attribute__((noinline)) void mix(void)
{
#pragma acc parallel loop present(speed) async(1)
	for (int cell = 0; cell < CELLS; cell++)
		speed[cell] = speed[cell] / 2 + 1;
#pragma acc wait(1)
#pragma acc parallel loop present(speed)
	for (int cell = 0; cell < CELLS; cell++)
		speed[cell] += 1;
}

int main(int argc, char *argv[])
{
	int steps = argc > 1 ? atoi(argv[1]) : 5;

#ifdef WITH_MPI
	MPI_Init(&argc, &argv);
#endif
#pragma acc data copyin(speed) copy(height)
	{
		for (int step = 0; step < steps; step++) {
			mix();
			advect();
#ifdef WITH_MPI
			MPI_Send(&step, 1, MPI_INT, 0, 3, MPI_COMM_WORLD);
#endif
		}
#pragma acc update self(speed)
	}
	printf("%g %g\n", height[0], speed[0]);
#ifdef WITH_MPI
	MPI_Finalize();
#endif
	return 0;
}
