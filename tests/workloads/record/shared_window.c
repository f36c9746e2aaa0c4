/* Sixteen busy threads, and then a window in /dev/shm. Rank 0 prints how many KiB the tracer's
 * files took there at the time. */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>
#include <string.h>

enum {
	WINDOW_BYTES = 4 << 20,
};

int main(void)
{
	int provided;
	int rank;
	char *memory;
	MPI_Win window;

	MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel num_threads(16)
	for (int done = 0; done < 5000; done++) {
		nvtxRangePushA("work");
		nvtxRangePop();
	}
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0 && system("du -kc /dev/shm/trace-* | tail -n 1") != 0)
		return 1;
	MPI_Win_allocate_shared(WINDOW_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
	memset(memory, 1, WINDOW_BYTES);
	MPI_Win_free(&window);
	return MPI_Finalize();
}
