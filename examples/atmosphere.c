/* The other program of the coupled job in docs/tutorial.md. */
#include "coupler.h"

static void move_air(int ranks)
{
	usleep(20000 / ranks);
}

static void form_clouds(int ranks)
{
	usleep(64000 / ranks);
}

int main(void)
{
	struct model air = model_start();
	double heat = 1;

	for (int step = 0; step < STEPS; step++) {
		move_air(air.size);
		form_clouds(air.size);
		heat = couple(air, heat / air.size);
	}
	return MPI_Finalize();
}
