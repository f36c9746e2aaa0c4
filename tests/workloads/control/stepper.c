/* stepper STEPS STEP_US [STALL_RANK FIRST_STALL STALL_MS [STALL_PERIOD]]
 *
 * Ranks in a ring take steps, until there have been STEPS or the file "end" exists. In each, a rank
 * sleeps, passes on two messages, and joins a sum. The first message has tag 0 and a size that
 * follows from the step; the second has the step as its tag. One rank may sleep longer in a step.
 *
 * With TICKS in the environment, another thread makes the NVTX marks "0", "1" and so on.
 *
 * At the end each rank writes when each step and each mark truly began, by the machine's raw clock
 * outside any time namespace, to "steps-RANK" and "ticks-RANK". It makes "ready-RANK" at first. */
#include <dlfcn.h>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
	TICK_US = 1000,
	SIZES = 200,
};

static int (*true_clock)(clockid_t, struct timespec *);
static long long namespace_seconds;
static atomic_int is_over;
static int rank;

static void find_true_clock(void)
{
	FILE *offsets = fopen("/proc/self/timens_offsets", "r");

	true_clock = dlsym(dlopen("libc.so.6", RTLD_LAZY), "clock_gettime");
	if (offsets && fscanf(offsets, "%*s %lld", &namespace_seconds) != 1)
		abort();
}

static void note_time(FILE *file)
{
	struct timespec now;

	true_clock(CLOCK_MONOTONIC_RAW, &now);
	fprintf(file, "%lld\n", (now.tv_sec - namespace_seconds) * 1000000000LL + now.tv_nsec);
}

static FILE *create(const char *kind)
{
	char name[32];

	snprintf(name, sizeof(name), "%s-%d", kind, rank);
	return fopen(name, "w");
}

static void *tick(void *unused)
{
	FILE *times = create("ticks");
	char name[32];

	for (long index = 0; getenv("TICKS") && !is_over; index++) {
		snprintf(name, sizeof(name), "%ld", index);
		note_time(times);
		nvtxMarkA(name);
		usleep(TICK_US);
	}
	note_time(times);
	fclose(times);
	return unused;
}

__attribute__((noinline)) static void rare_detour(int milliseconds)
{
	usleep(1000 * milliseconds);
	__asm__ volatile("");
}

static int communicate(int step, int size)
{
	static char sent[SIZES], received[SIZES];
	int next = (rank + 1) % size;
	int previous = (rank + size - 1) % size;
	int must_end = rank == 0 && access("end", F_OK) == 0;
	MPI_Request requests[2];

	MPI_Irecv(received, step % SIZES, MPI_CHAR, previous, 0, MPI_COMM_WORLD, requests);
	MPI_Isend(sent, step % SIZES, MPI_CHAR, next, 0, MPI_COMM_WORLD, requests + 1);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Sendrecv(sent, 1, MPI_CHAR, next, step, received, 1, MPI_CHAR, previous, step,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Allreduce(MPI_IN_PLACE, &must_end, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	return must_end;
}

int main(int count, char **words)
{
	int steps = atoi(words[1]);
	int step_us = atoi(words[2]);
	int stall_step = count > 5 ? atoi(words[4]) : 0;
	pthread_t ticker;
	int size;

	find_true_clock();
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	pthread_create(&ticker, NULL, tick, NULL);

	FILE *times = create("steps");

	fclose(create("ready"));
	for (int step = 1, must_end = 0; step <= steps && !must_end; step++) {
		note_time(times);
		if (step_us)
			usleep(step_us);
		if (step == stall_step && rank == atoi(words[3]))
			rare_detour(atoi(words[5]));
		if (step == stall_step && count > 6)
			stall_step += atoi(words[6]);
		must_end = communicate(step, size);
	}
	note_time(times);
	fclose(times);
	is_over = 1;
	pthread_join(ticker, NULL);
	MPI_Finalize();
	return 0;
}
