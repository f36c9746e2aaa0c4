/* threads COUNT RANGES MEGABYTES: that many threads with small stacks, all alive at once, make that
 * many ranges each. Then the program allocates, and prints its memory and that of /dev/shm. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static nvtxDomainHandle_t domain;
static long ranges;

static void *work(void *unused)
{
	nvtxEventAttributes_t outer = {.messageType = NVTX_MESSAGE_TYPE_REGISTERED};

	outer.message.registered = nvtxDomainRegisterStringW(domain, L"outer");
	nvtxDomainRangePushEx(domain, &outer);
	for (long done = 1; done < ranges; done++) {
		nvtxRangePushA("inner");
		nvtxRangePop();
	}
	nvtxDomainRangePop(domain);
	usleep(1);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return unused;
}

static void print_memory(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	struct statvfs shared;
	char line[256];

	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "VmSize", 6) || !strncmp(line, "RssAnon", 7))
			fputs(line, stdout);
	statvfs("/dev/shm", &shared);
	printf("Shared: %lu kB\n", (shared.f_blocks - shared.f_bfree) * shared.f_frsize / 1024);
}

int main(int argc, char *argv[])
{
	if (argc != 4)
		return 2;

	long count = strtol(argv[1], NULL, 10);
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	ranges = strtol(argv[2], NULL, 10);
	domain = nvtxDomainCreateA("pool");
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN + 16 * 1024L);
	pthread_barrier_init(&barrier, NULL, count + 1);
	for (long index = 0; index < count; index++)
		if (pthread_create(&threads[index], &small, work, NULL) != 0)
			return 3;
	pthread_barrier_wait(&barrier);
	print_memory();

	void *volatile block = malloc((strtol(argv[3], NULL, 10) << 20) + 1);

	if (!block)
		return 4;
	pthread_barrier_wait(&barrier);
	for (long index = 0; index < count; index++)
		pthread_join(threads[index], NULL);
	return 0;
}
