/* MPI programs that say how they spent their time. Each line is `RANK PID WHAT START END`, by the
 * host's clock: WHAT is an MPI call, `work`, or `life` for the whole process. Work is sleep.
 * tests/report/shares-1.tar.xz has the runs that the first release recorded of them. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "../scenes.h"

enum {
	ROUNDS = 100,
	THREADS = 8,
};

static int rank;
static long long born_ns;
static _Atomic long long entered_ns;

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void tell(const char *what, long long start_ns)
{
	printf("%d %d %s %lld %lld\n", rank, getpid(), what, start_ns, now_ns());
}

#define TIMED(function, ...)                                                                       \
	do {                                                                                       \
		long long start_ns = now_ns();                                                     \
		function(__VA_ARGS__);                                                             \
		tell(#function, start_ns);                                                         \
	} while (0)

static void work(long ms)
{
	sleep_ms(ms);
}

static void begin(int level)
{
	long long start_ns = now_ns();
	int provided;

	MPI_Init_thread(NULL, NULL, level, &provided);
	CHECK(provided >= level);
	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	tell("MPI_Init_thread", start_ns);
}

static void end(void)
{
	long long start_ns = now_ns();

	MPI_Finalize();
	tell("MPI_Finalize", start_ns);
}

static void sum(void)
{
	int value = 0;

	TIMED(MPI_Allreduce, MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

/* Each of two ranks waits for the other in turn, rank 1 for longer. */
static void play_rounds(int rounds)
{
	for (int round = 0; round < rounds; round++) {
		TIMED(work, rank ? 2 : 14);
		sum();
		TIMED(work, rank ? 7 : 2);
		sum();
	}
}

static void steady(void)
{
	begin(MPI_THREAD_SINGLE);
	play_rounds(ROUNDS);
	end();
}

static void *kill_later(void *unused)
{
	sleep_ms(1500);
	if (rank == 0)
		tell("MPI_Allreduce", entered_ns);
	tell("life", born_ns);
	sleep_ms(2);
	raise(SIGKILL);
	return unused;
}

/* Rank 1 never comes to the last reduction. */
static void killed(void)
{
	pthread_t thread;

	begin(MPI_THREAD_FUNNELED);
	play_rounds(ROUNDS / 5);
	pthread_create(&thread, NULL, kill_later, NULL);
	entered_ns = now_ns();
	if (rank == 0)
		sum();
	pause();
}

static void *receive(void *unused)
{
	TIMED(MPI_Recv, NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	return unused;
}

/* The threads begin to wait one after another, for messages from the main thread. */
static void wait_in_threads(int count)
{
	pthread_t threads[THREADS];

	begin(MPI_THREAD_MULTIPLE);
	TIMED(work, 200);
	for (int index = 0; index < count; index++) {
		pthread_create(&threads[index], NULL, receive, NULL);
		TIMED(work, 20);
	}
	TIMED(work, 400);
	for (int index = 0; index < count; index++)
		TIMED(MPI_Send, NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
	for (int index = 0; index < count; index++)
		pthread_join(threads[index], NULL);
	TIMED(work, 200);
	end();
}

static void threads(void)
{
	wait_in_threads(THREADS);
}

static void one_thread(void)
{
	wait_in_threads(1);
}

static void serial(void)
{
	int is_initialized;

	TIMED(work, 400);
	TIMED(MPI_Initialized, &is_initialized);
	TIMED(work, 500);
}

int main(int argc, char *argv[])
{
	static const struct scene scenes[] = {
		{"steady", steady},	    {"killed", killed}, {"threads", threads},
		{"one-thread", one_thread}, {"serial", serial},
	};

	born_ns = now_ns();
	setvbuf(stdout, NULL, _IOLBF, 0);

	int status = PLAY_SCENE(argc, argv, scenes);

	tell("life", born_ns);
	return status;
}
