/* ranges COUNT PAUSE_US [OTHER_PAUSE_US]
 *
 * Makes COUNT short NVTX ranges "main", with pauses between them. A second thread may make ranges
 * "other" meanwhile; then the longest time that it went without one is printed, in microseconds.
 * LAST_PAUSE_US in the environment puts another pause before the last range. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static atomic_int is_over;

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void make_range(const char *name)
{
	nvtxRangePushA(name);
	nvtxRangePop();
}

static void *keep_busy(void *pause_us)
{
	long longest = 0;

	for (long before = now_us(); !is_over;) {
		usleep(atoi(pause_us));

		long began = now_us();

		make_range("other");
		if (now_us() - before > longest)
			longest = now_us() - before;
		before = began;
	}
	printf("%ld\n", longest);
	return NULL;
}

int main(int count, char **words)
{
	int pause_us = atoi(words[2]);
	const char *last_pause_us = getenv("LAST_PAUSE_US");
	pthread_t other;

	make_range("main");
	if (count > 3)
		pthread_create(&other, NULL, keep_busy, words[3]);
	for (int left = atoi(words[1]); --left;) {
		if (pause_us)
			usleep(pause_us);
		if (left == 1 && last_pause_us)
			usleep(atoi(last_pause_us));
		make_range("main");
	}
	is_over = 1;
	if (count > 3)
		pthread_join(other, NULL);
	return 0;
}
