/* Threads that sleep in known places. It prints how long it slept where. */
#include <alloca.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../scenes.h"

#define APART __attribute__((noipa))

static long long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Time on a core and in the queue for one: all that is not sleep. */
static long long awake_ns(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	long long ready_ns;

	CHECK(file && fscanf(file, "%*s %lld", &ready_ns) == 1);
	fclose(file);
	return ready_ns + now_ns(CLOCK_THREAD_CPUTIME_ID);
}

static long long asleep_ns(void)
{
	return now_ns(CLOCK_MONOTONIC) - awake_ns();
}

static APART void shorter(void)
{
	CHECK(usleep(15000) == 0); /* the shorter sleep */
}

static APART void longer(int events)
{
	CHECK(epoll_wait(events, &(struct epoll_event){0}, 1, 30) == 0);
}

static APART void work(void)
{
	for (long long end = now_ns(CLOCK_MONOTONIC) + 4500000; now_ns(CLOCK_MONOTONIC) < end;)
		continue;
}

/* A turn takes about two of the sampler's periods, which a steady beat would alias. */
static void turns(void)
{
	int events = epoll_create1(0);
	long long shorter_ns = 0, longer_ns = 0;

	for (int turn = 0; turn < 120; turn++) {
		long long start = asleep_ns();

		shorter();

		long long middle = asleep_ns();

		longer(events);
		shorter_ns += middle - start;
		longer_ns += asleep_ns() - middle;
		work();
	}
	printf("%lld %lld\n", shorter_ns, longer_ns);
}

static APART void *idle(void *unused)
{
	pause();
	return unused;
}

static void crowd(void)
{
	pthread_t thread;
	long long start = now_ns(CLOCK_MONOTONIC), sum_ns = 0;

	for (int index = 0; index < 300; index++) {
		CHECK(pthread_create(&thread, NULL, idle, NULL) == 0);
		sum_ns -= now_ns(CLOCK_MONOTONIC) - start;
	}
	sleep_ms(3000);
	printf("%lld\n", sum_ns + 300 * (now_ns(CLOCK_MONOTONIC) - start));
}

/* syscall() saves no register, so nothing on the stack tells where its caller's frame ends. */
#define NAP() syscall(SYS_nanosleep, &(struct timespec){0, 300000000}, NULL)

static APART void napper(int naps)
{
	volatile char unwritten[4096];

	unwritten[0] = 0;
	if (naps)
		NAP();
}

static APART void decoy(void)
{
	volatile char depth[1024];

	depth[0] = 0;
	napper(0);
}

static APART void growing(size_t bytes)
{
	*(volatile char *)alloca(bytes) = 0;
	NAP();
}

static APART void boundless(size_t bytes)
{
	*(volatile char *)alloca(bytes) = 0;
	NAP();
}

static APART void above_a_large_frame(void)
{
	volatile char large[1 << 20];

	large[0] = 0;
	napper(1);
}

/* decoy() leaves return addresses in what are then napper()'s locals. */
static void frames(void)
{
	decoy();
	napper(1);
	growing(3000);
	boundless(1 << 20);
	above_a_large_frame();
}

static void family(void)
{
	if (fork() == 0) {
		napper(1);
		execlp("sleep", "sleep", "0.3", NULL);
	}
	wait(NULL);
}

static void secretive(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	napper(1);
}

int main(int argc, char *argv[])
{
	static const struct scene scenes[] = {{"turns", turns},
					      {"crowd", crowd},
					      {"frames", frames},
					      {"family", family},
					      {"secretive", secretive}};

	return PLAY_SCENE(argc, argv, scenes);
}
