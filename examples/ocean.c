/* One program of the coupled job in docs/tutorial.md. */
#include "coupler.h"

static void mix_layers(int ranks)
{
	usleep(28000 / ranks);
}

int main(void)
{
	struct model ocean = model_start();
	double start = MPI_Wtime();
	double wind = 0;

	for (int step = 0; step < STEPS; step++) {
		mix_layers(ocean.size);
		wind = couple(ocean, wind / ocean.size);
	}
	if (ocean.rank == 0)
		printf("%d steps in %.2f s\n", STEPS, MPI_Wtime() - start);
	return MPI_Finalize();
}
