/* ticker MILLISECONDS: every 5 ms, makes a mark "tick" and then one that says when that truly was:
 * "true BEFORE AFTER", by the machine's raw clock outside any time namespace.
 *
 * Built with WITH_MPI, it also passes a message round the ranks and sums a number at each tick.
 * Built with WITH_UNORDERED too, it makes calls which look as if they order the ranks, but do not.
 */
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum {
	TICK_MS = 5,
};

static int (*true_clock)(clockid_t, struct timespec *);
static long long namespace_seconds;

static void find_true_clock(void)
{
	FILE *offsets = fopen("/proc/self/timens_offsets", "r");

	true_clock = dlsym(dlopen("libc.so.6", RTLD_LAZY), "clock_gettime");
	if (!offsets || fscanf(offsets, "%*s %lld", &namespace_seconds) != 1)
		abort();
	fclose(offsets);
}

static long long true_ns(void)
{
	struct timespec now;

	true_clock(CLOCK_MONOTONIC_RAW, &now);
	return (now.tv_sec - namespace_seconds) * 1000000000LL + now.tv_nsec;
}

static void tick(void)
{
	static const char *const names[] = {"warm up", "tick"};
	long long before_ns = 0;
	long long after_ns = 0;
	char truth[64];

	for (int index = 0; index < 2; index++) {
		before_ns = true_ns();
		nvtxMarkA(names[index]);
		after_ns = true_ns();
	}
	snprintf(truth, sizeof(truth), "true %lld %lld", before_ns, after_ns);
	nvtxMarkA(truth);
}

#ifdef WITH_MPI
static void communicate(int rank, int size)
{
	int sent = rank;
	int received;

#ifdef WITH_UNORDERED
	static MPI_Comm halves = MPI_COMM_NULL;
	MPI_Comm half;

	if (halves == MPI_COMM_NULL) {
		MPI_Comm_split(MPI_COMM_WORLD, rank == 0, rank, &half);
		MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 0, 0, &halves);
	}
	/* The last rank comes late, and nobody waits for it. */
	usleep(rank == size - 1 ? 3000 : 0);
	MPI_Allreduce(&sent, &received, 0, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Bcast(&sent, 1, MPI_INT, rank == 0 ? MPI_ROOT : 0, halves);
	MPI_Bcast(&sent, 1, MPI_INT, 0, MPI_COMM_WORLD);
#endif
	MPI_Sendrecv(&sent, 1, MPI_INT, (rank + 1) % size, 0, &received, 1, MPI_INT,
		     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Allreduce(&sent, &received, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}
#endif

int main(int count, char **words)
{
	long ticks = count > 1 ? atol(words[1]) / TICK_MS : 1;

	find_true_clock();
#ifdef WITH_MPI
	int rank;
	int size;

	MPI_Init(&count, &words);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
#endif
	for (long index = 0; index < ticks; index++) {
		tick();
		usleep(TICK_MS * 1000);
#ifdef WITH_MPI
		communicate(rank, size);
#endif
	}
#ifdef WITH_MPI
	MPI_Finalize();
#endif
	return 0;
}
