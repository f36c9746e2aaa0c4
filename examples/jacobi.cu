/* MPI, CUDA and NVTX together: Jacobi's iteration on a grid of which each rank has a strip. The
 * halo travels while the inside is computed. Each rank's strip is taller than the one before, so
 * there is waiting to find.
 *
 *   nvcc -O2 -g -arch=native -ccbin mpicxx -o jacobi jacobi.cu
 *   trace mpirun -n 2 ./jacobi [STEPS]
 */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <utility>

#define CHECK(call)                                                                                \
	do {                                                                                       \
		if (cudaError_t error = (call)) {                                                  \
			fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error));             \
			MPI_Abort(MPI_COMM_WORLD, 1);                                              \
		}                                                                                  \
	} while (0)

constexpr size_t WIDTH = 16384, ROW_BYTES = WIDTH * sizeof(double);
constexpr int BLOCK = 256, STEPS_PER_CHECK = 5;

/* An NVTX range that lasts as long as its scope. */
struct range {
	explicit range(const char *name)
	{
		nvtxRangePushA(name);
	}
	~range()
	{
		nvtxRangePop();
	}
};

/* Rows 0 and height + 1 are the halo. */
struct strip {
	int height;
	double *now, *next;
	double *halo; /* pinned: two rows to send, and two received */
	double *change;
	cudaStream_t inside, edges;
};

static __device__ void relax(const double *now, double *next, size_t row)
{
	size_t column = blockIdx.x * BLOCK + threadIdx.x, at = row * WIDTH + column;
	double left = column ? now[at - 1] : 1, right = column + 1 < WIDTH ? now[at + 1] : 0;

	next[at] = (left + right + now[at - WIDTH] + now[at + WIDTH]) / 4;
}

__global__ void relax_inside(const double *now, double *next)
{
	relax(now, next, blockIdx.y + 2);
}

__global__ void relax_edges(const double *now, double *next, int height)
{
	relax(now, next, blockIdx.y ? height : 1);
}

__global__ void sum_change(const double *now, const double *next, int height, double *change)
{
	size_t column = blockIdx.x * BLOCK + threadIdx.x;
	double sum = 0;

	for (size_t row = 1; row <= height; row++)
		sum += fabs(next[row * WIDTH + column] - now[row * WIDTH + column]);
	atomicAdd(change, sum);
}

static strip set_up(int rank)
{
	range scope("set up");
	strip own = {4096 * (rank + 1)};
	int devices;

	CHECK(cudaGetDeviceCount(&devices));
	CHECK(cudaSetDevice(rank % devices));
	for (double **grid : {&own.now, &own.next}) {
		CHECK(cudaMalloc(grid, (own.height + 2) * ROW_BYTES));
		CHECK(cudaMemset(*grid, 0, (own.height + 2) * ROW_BYTES));
	}
	CHECK(cudaMalloc(&own.change, sizeof(double)));
	CHECK(cudaMallocHost(&own.halo, 4 * ROW_BYTES));
	CHECK(cudaStreamCreate(&own.inside));
	CHECK(cudaStreamCreateWithPriority(&own.edges, cudaStreamDefault, -1));
	return own;
}

static void copy_row(const strip &own, double *to, const double *from)
{
	CHECK(cudaMemcpyAsync(to, from, ROW_BYTES, cudaMemcpyDefault, own.edges));
}

static void exchange_halo(const strip &own, int above, int below)
{
	range scope("exchange halo");
	double *sent = own.halo, *received = own.halo + 2 * WIDTH;
	MPI_Request requests[4];

	MPI_Irecv(received, WIDTH, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
	MPI_Irecv(received + WIDTH, WIDTH, MPI_DOUBLE, below, 1, MPI_COMM_WORLD, &requests[1]);
	copy_row(own, sent, own.next + WIDTH);
	copy_row(own, sent + WIDTH, own.next + own.height * WIDTH);
	CHECK(cudaStreamSynchronize(own.edges));
	MPI_Isend(sent, WIDTH, MPI_DOUBLE, above, 1, MPI_COMM_WORLD, &requests[2]);
	MPI_Isend(sent + WIDTH, WIDTH, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	copy_row(own, own.next, received);
	copy_row(own, own.next + (own.height + 1) * WIDTH, received + WIDTH);
}

static void launch_sweep(const strip &own)
{
	range scope("sweep");
	dim3 edges(WIDTH / BLOCK, 2), inside(WIDTH / BLOCK, own.height - 2);

	relax_edges<<<edges, BLOCK, 0, own.edges>>>(own.now, own.next, own.height);
	relax_inside<<<inside, BLOCK, 0, own.inside>>>(own.now, own.next);
}

static double total_change(const strip &own)
{
	range scope("check convergence");
	double change;

	CHECK(cudaMemset(own.change, 0, sizeof(change)));
	sum_change<<<WIDTH / BLOCK, BLOCK>>>(own.now, own.next, own.height, own.change);
	CHECK(cudaMemcpy(&change, own.change, sizeof(change), cudaMemcpyDeviceToHost));
	MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	return change;
}

int main(int argc, char *argv[])
{
	int steps = argc > 1 ? atoi(argv[1]) : 200, rank, size;
	double change = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);

	strip own = set_up(rank);

	MPI_Barrier(MPI_COMM_WORLD);

	double start = MPI_Wtime();

	for (int step = 1; step <= steps; step++) {
		range scope("step");

		launch_sweep(own);
		exchange_halo(own, (rank + size - 1) % size, (rank + 1) % size);
		CHECK(cudaDeviceSynchronize());
		if (step % STEPS_PER_CHECK == 0)
			change = total_change(own);
		std::swap(own.now, own.next);
	}
	if (rank == 0)
		printf("change %.6g after %d steps, in %.4f s\n", change, steps,
		       MPI_Wtime() - start);
	for (double *memory : {own.now, own.next, own.change})
		CHECK(cudaFree(memory));
	CHECK(cudaFreeHost(own.halo));
	return MPI_Finalize();
}
