/* quiet_threads COUNT: that many threads make ten ranges each, and stay. It then prints
 * the folder of the tracer's shared files, and ends when its input does. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t all_done;

static void *work(void *unused)
{
	for (int done = 0; done < 10; done++) {
		nvtxRangePushA("range");
		nvtxRangePop();
	}
	pthread_barrier_wait(&all_done);
	pause();
	return unused;
}

int main(int argc, char *argv[])
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	const char *session = getenv("TRACE_SESSION");
	pthread_t thread;

	pthread_barrier_init(&all_done, NULL, count + 1);
	for (long index = 0; index < count; index++)
		if (pthread_create(&thread, NULL, work, NULL) != 0)
			return 1;
	pthread_barrier_wait(&all_done);
	printf("%s\n", session ? session : "");
	fflush(stdout);
	getchar();
	return 0;
}
