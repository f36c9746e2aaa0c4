/* MPI, CUDA and NVTX together: so many steps in which each rank computes on the GPU and passes a
 * halo on. Rank 1's kernel takes longer, so rank 0 waits for it with an idle GPU. */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>

#include "scenes.h"

enum {
	HALO = 1024,
};

int main(int argc, char *argv[])
{
	int steps = argc > 1 ? atoi(argv[1]) : 5, rank, size;
	float out[HALO], in[HALO], sum = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);

	float *values = device_values();

	fill<<<GRID, BLOCK>>>(values, rank + 1);
	for (int step = 0; step < steps; step++) {
		nvtxRangePush("step");
		nvtxRangePush("compute");
		scale<2><<<GRID, BLOCK>>>(values);
		spin<<<1, 1>>>(rank == 1 ? 8000000 : 1000000);
		nvtxRangePop();
		nvtxRangePush("exchange");
		CHECK(cudaMemcpy(out, values, sizeof(out), cudaMemcpyDeviceToHost));
		MPI_Sendrecv(out, HALO, MPI_FLOAT, (rank + 1) % size, 7, in, HALO, MPI_FLOAT,
			     (rank + size - 1) % size, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		CHECK(cudaMemcpy(values, in, sizeof(in), cudaMemcpyHostToDevice));
		nvtxRangePop();
		MPI_Allreduce(in, &sum, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
		nvtxRangePop();
	}
	CHECK(cudaFree(values));
	if (rank == 0)
		printf("%g\n", sum);
	return MPI_Finalize();
}
