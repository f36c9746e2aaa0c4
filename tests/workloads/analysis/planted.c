/* An MPI job with the fault that its argument names. Each rank prints its number and, for each
 * round, when its work ended by the host's clock, and last the time of printing. From these a test
 * works out the true waits.
 * Work is sleep, so that the ranks need no cores of their own. */
#include <limits.h>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	ROUNDS = 4,
	WORK_MS = 30,
	FAULT_MS = 120,
	LONG_MS = 1500, /* enough to count as a hang */
	TAG = 7,
	LARGE_BYTES = 1 << 20,
};

static int rank;
static int size;
static int value;
static char large[LARGE_BYTES];
static char line[4096];
static const char *program;

static long long ns_by(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void stamp(void)
{
	snprintf(line + strlen(line), sizeof(line) - strlen(line), " %lld", ns_by(CLOCK_MONOTONIC));
}

/* At the end, or before a call that will hang. */
static void announce(void)
{
	stamp();
	printf("%d%s\n", rank, line);
	fflush(stdout);
}

static void work(const char *name, int ms)
{
	nvtxRangePushA(name);
	usleep(ms * 1000);
	nvtxRangePop();
}

static void compute(int is_slow)
{
	work("solve", WORK_MS);
	if (is_slow)
		work("refine", FAULT_MS);
	stamp();
}

static void receive_from(int peer)
{
	MPI_Recv(&value, 1, MPI_INT, peer, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void send_to(int peer)
{
	MPI_Send(&value, 1, MPI_INT, peer, TAG, MPI_COMM_WORLD);
}

static void sum(void)
{
	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void healthy(void)
{
	work("solve", 10 * WORK_MS);
	stamp();
	sum();
}

/* Healthy, and endless: at any moment some rank is in a call. */
static void busy(void)
{
	for (announce();; sum()) {
		MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + 1) % size, TAG,
				     (rank + size - 1) % size, TAG, MPI_COMM_WORLD,
				     MPI_STATUS_IGNORE);
		work("solve", 1);
	}
}

/* The same work for all, but rank 1 needs its core for it. */
static void spinning(void)
{
	long long until_ns = ns_by(CLOCK_THREAD_CPUTIME_ID) + WORK_MS * 2000000LL;

	if (rank != 1)
		work("solve", 2 * WORK_MS);
	while (rank == 1 && ns_by(CLOCK_THREAD_CPUTIME_ID) < until_ns)
		;
	stamp();
	sum();
}

/* Nobody works more than another, but they take turns. */
static void relay(void)
{
	if (rank)
		receive_from(rank - 1);
	compute(0);
	if (rank + 1 < size)
		send_to(rank + 1);
	sum();
}

static void slow_rank(void)
{
	compute(rank == 2);
	sum();
}

static void slow_rank_nonblocking(void)
{
	MPI_Request request;

	compute(rank == 2);
	MPI_Ibarrier(MPI_COMM_WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(*MPI-Checker): it knows no MPI_Ibarrier */
}

static void slow_program(void)
{
	compute(strstr(program, "ocean") != NULL);
	sum();
}

/* Each rank of the chain waits in its own way. */
static void chain(void)
{
	MPI_Request request;

	compute(rank == 0);
	if (rank == 2)
		MPI_Probe(1, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank == 3) {
		MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	} else if (rank) {
		receive_from(rank - 1);
	}
	if (rank + 1 < size)
		send_to(rank + 1);
}

static void late_receiver(void)
{
	compute(rank == 1);
	if (rank == 0)
		MPI_Ssend(large, LARGE_BYTES, MPI_CHAR, 1, TAG, MPI_COMM_WORLD);
	else
		MPI_Recv(large, LARGE_BYTES, MPI_CHAR, 0, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void cycle(void)
{
	announce();
	receive_from(rank < 3 ? (rank + 1) % 3 : 0);
}

/* Polls for a message that never comes. */
static void test_in_vain(long polls, int pause_us)
{
	MPI_Request request;
	int is_done;

	announce();
	MPI_Irecv(&value, 1, MPI_INT, 1 - rank, TAG, MPI_COMM_WORLD, &request);
	while (polls--) { /* NOLINT(*MPI-Checker): the job is killed first */
		MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
		if (pause_us)
			usleep(pause_us);
	}
}

static void polling_cycle(void)
{
	test_in_vain(LONG_MAX, 0);
}

static void sparse_polls(void)
{
	test_in_vain(LONG_MAX, 1000);
}

static void polls_then_work(void)
{
	test_in_vain(1000, 0);
	work("solve", LONG_MS);
	raise(SIGKILL);
}

static void probing(void)
{
	announce();
	for (int is_found = 0; !is_found; usleep(1000))
		MPI_Iprobe(1 - rank, TAG, MPI_COMM_WORLD, &is_found, MPI_STATUS_IGNORE);
}

static void *listen_for_any(void *unused)
{
	int word;

	MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	return unused;
}

static void start_listener(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, listen_for_any, NULL);
}

/* Healthy until it is killed, with one call that is open all along. */
static void listener(void)
{
	start_listener();
	for (int slept_ms = 0; slept_ms < LONG_MS; slept_ms += 10 * WORK_MS) {
		work("solve", 10 * WORK_MS);
		sum();
	}
	raise(SIGKILL);
}

static void listener_and_long_work(void)
{
	start_listener();
	announce();
	work("solve", 1000 * 1000);
}

static void listener_and_cycle(void)
{
	start_listener();
	announce();
	MPI_Recv(&value, 1, MPI_INT, 1 - rank, TAG + 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void wrong_root(void)
{
	announce();
	MPI_Bcast(&value, 1, MPI_INT, 1 - rank, MPI_COMM_WORLD);
}

static void skipped(void)
{
	static int round;

	if (++round == ROUNDS && rank != 1)
		announce();
	if (rank != 1 || round != 2)
		sum();
}

static void stuck_rank(void)
{
	announce();
	if (rank == 1)
		work("read input", 1000 * 1000);
	sum();
}

static void wrong_tag(void)
{
	announce();
	if (rank == 0)
		MPI_Ssend(&value, 1, MPI_INT, 1, TAG + 1, MPI_COMM_WORLD);
	else
		receive_from(0);
}

static void crash(void)
{
	if (rank == 1)
		raise(SIGFPE);
	sum();
}

static pthread_spinlock_t held_lock;

/* The call becomes a jump, so no stack shows this function. */
static __attribute__((optimize("O2"))) void spin_in_library(int signal_number)
{
	(void)signal_number;
	pthread_spin_lock(&held_lock);
}

/* As where MPI prints a backtrace: the rank spends its last moments in a library's handler, on
 * another stack. */
static void handled_crash(void)
{
	struct sigaction handling = {.sa_handler = spin_in_library,
				     .sa_flags = SA_ONSTACK | SA_RESETHAND | SA_NODEFER};
	struct sigevent again = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGFPE};
	timer_t timer;

	if (rank == 1) {
		pthread_spin_init(&held_lock, PTHREAD_PROCESS_PRIVATE);
		pthread_spin_lock(&held_lock);
		sigaltstack(&(stack_t){.ss_sp = large, .ss_size = sizeof(large)}, NULL);
		sigaction(SIGFPE, &handling, NULL);
		timer_create(CLOCK_MONOTONIC, &again, &timer);
		timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 300000000}, NULL);
	}
	crash();
}

static void aborting(void)
{
	sum();
	if (rank == 1)
		MPI_Abort(MPI_COMM_WORLD, 3);
	sum();
}

static void quitting(void)
{
	sum();
	if (rank == 1)
		exit(4);
	sum();
}

static void refused(void)
{
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	if (rank == 1)
		send_to(size);
}

static const struct {
	const char *name;
	void (*round)(void);
} scenes[] = {
	{"healthy", healthy},
	{"busy", busy},
	{"spinning", spinning},
	{"relay", relay},
	{"slow-rank", slow_rank},
	{"slow-rank-nonblocking", slow_rank_nonblocking},
	{"slow-program", slow_program},
	{"chain", chain},
	{"late-receiver", late_receiver},
	{"cycle", cycle},
	{"polling-cycle", polling_cycle},
	{"sparse-polls", sparse_polls},
	{"polls-then-work", polls_then_work},
	{"probing", probing},
	{"listener", listener},
	{"listener-and-long-work", listener_and_long_work},
	{"listener-and-cycle", listener_and_cycle},
	{"wrong-root", wrong_root},
	{"abort", aborting},
	{"exit", quitting},
	{"skipped", skipped},
	{"stuck-rank", stuck_rank},
	{"wrong-tag", wrong_tag},
	{"crash", crash},
	{"handled-crash", handled_crash},
	{"refused", refused},
};

int main(int argc, char *argv[])
{
	int provided;

	program = strrchr(argv[0], '/');
	if (strstr(argv[1], "listener"))
		MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
	else
		MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (size_t scene = 0; scene < sizeof(scenes) / sizeof(*scenes); scene++)
		for (int round = 0; round < ROUNDS && strcmp(argv[1], scenes[scene].name) == 0;
		     round++)
			scenes[scene].round();
	announce();
	MPI_Finalize();
	return 0;
}
