/* Repeats one kind of call of the C library: calls COUNT KIND. */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "../overhead/loop.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char block[8];
static int zeros;
static FILE *stream;

static void lock_and_unlock(void)
{
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

static void write_to_buffer(void)
{
	fwrite(block, 1, sizeof(block), stream);
}

static void read_byte(void)
{
	if (read(zeros, block, 1) < 0)
		abort();
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char *argv[])
{
	/* glibc's locks leave out their atomic instructions while a process has one thread. */
	static const struct {
		const char *name;
		void (*call)(void);
		int has_thread;
	} kinds[] = {
		{"mutex", lock_and_unlock, 1},	 {"lone-mutex", lock_and_unlock, 0},
		{"fwrite", write_to_buffer, 1},	 {"short-read", read_byte, 1},
		{"recorded-read", read_byte, 1},
	};
	pthread_t thread;

	zeros = open("/dev/zero", O_RDONLY);
	stream = fopen("/dev/null", "w");
	for (size_t index = 0; argc == 3 && index < sizeof(kinds) / sizeof(*kinds); index++) {
		if (strcmp(argv[2], kinds[index].name) != 0)
			continue;
		if (kinds[index].has_thread)
			pthread_create(&thread, NULL, idle, NULL);

		double start_ns = cpu_ns();

		time_loop(argc, argv, kinds[index].call, 1);
		printf("CPU ns per call: %f\n", (cpu_ns() - start_ns) / strtod(argv[1], NULL));
		return 0;
	}
	return 2;
}
