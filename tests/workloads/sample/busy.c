/* Spends known shares of CPU time in known functions. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../scenes.h"

#define KEPT __attribute__((noinline))

static volatile double sink;

static long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A macro, so that the time is its user's own. */
#define BURN(ms)                                                                                   \
	for (long until = cpu_us() + 1000L * (ms); cpu_us() < until;)                              \
		for (int step = 0; step < 100000; step++) {                                        \
			sink = sink * 0.5 + step;                                                  \
		}

KEPT static void seventy(void)
{
	BURN(14);
}

KEPT static void thirty(void)
{
	BURN(6);
}

KEPT static void middle(void)
{
	seventy();
	thirty();
	sink = 0;
}

/* Short turns, so that time which a hypervisor takes is missed by both alike. */
static void split(void)
{
	for (int round = 0; round < 40; round++)
		middle();
	sink = 0;
}

__attribute__((always_inline)) static inline void within(void)
{
	BURN(50); /* the inlined line */
}

static void inlined(void)
{
	within(); /* the calling line */
}

static void *in_thread(void *unused)
{
	BURN(50);
	return unused;
}

KEPT static void in_child(void)
{
	BURN(50);
}

static void in_handler(int number)
{
	BURN(50 + 0 * number);
}

static void family(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (fork() == 0) {
		in_child();
		raise(SIGKILL);
	}
	wait(NULL);
	signal(SIGUSR1, in_handler);
	raise(SIGUSR1);
	execl("/proc/self/exe", "busy", "inlined", NULL);
}

/* The second usually gets the addresses that the first had. */
static void plugins(void)
{
	static const char *const paths[] = {"./first.so", "./second.so"};

	for (int index = 0; index < 2; index++) {
		void *library = dlopen(paths[index], RTLD_NOW);
		void (*work)(void);

		CHECK(library);
		*(void **)&work = dlsym(library, "plugin_work");
		for (long until = cpu_us() + 50000; cpu_us() < until;)
			work();
		dlclose(library);
	}
}

KEPT static void descend(int depth)
{
	volatile char frame[1024];

	frame[0] = 0;
	if (depth)
		descend(depth - 1);
	else
		BURN(50);
	sink = frame[0];
}

static void deep(void)
{
	descend(40);
}

static void naps(void)
{
	size_t bytes = 64 << 20;

	CHECK(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		   -1, 0) != MAP_FAILED);
	for (int round = 0; round < 10; round++) {
		BURN(10);
		sleep_ms(30);
	}
	printf("%ld\n", cpu_us() * 1000);
}

static void revisit(void)
{
	for (volatile int round = 0; round < 2; round++) {
		seventy();
		if (round == 0) {
			thirty();
			sleep_ms(600);
		}
	}
}

static void steady(void)
{
	BURN(500);
}

int main(int argc, char *argv[])
{
	static const struct scene scenes[] = {
		{"split", split}, {"inlined", inlined}, {"family", family}, {"plugins", plugins},
		{"deep", deep},	  {"naps", naps},	{"steady", steady}, {"revisit", revisit},
	};

	return PLAY_SCENE(argc, argv, scenes);
}
