/* A program that does what its arguments say, in order. Its ranges are numbered by their payload,
 * so that a test can tell which ones were kept. */
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MAX_THREADS = 64,
	OWN_FILES = 20,
};

static long next_number;
static volatile sig_atomic_t signals_got[NSIG];

static void numbered_range(void)
{
	nvtxEventAttributes_t range = {
		.version = NVTX_VERSION,
		.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
		.messageType = NVTX_MESSAGE_TYPE_ASCII,
		.message.ascii = "numbered",
		.payloadType = NVTX_PAYLOAD_TYPE_INT64,
		.payload.llValue = next_number++,
	};

	nvtxRangePushEx(&range);
	nvtxRangePop();
}

static void *plain_ranges(void *count)
{
	for (long done = 0; done < *(const long *)count; done++) {
		nvtxRangePushA("plain");
		nvtxRangePop();
	}
	return NULL;
}

/* Marks whose names hardly compress. */
static void noise(long marks)
{
	static char name[30 * 1000];
	unsigned long long state = 1;

	for (long done = 0; done < marks; done++) {
		for (size_t at = 0; at < sizeof(name) - 1; at++) {
			state = state * 6364136223846793005 + 1;
			name[at] = (char)('!' + (state >> 33) % 94);
		}
		nvtxMarkA(name);
	}
}

static void in_threads(long threads)
{
	pthread_t ids[MAX_THREADS];
	long count = 1000;

	for (long index = 0; index < threads && index < MAX_THREADS; index++)
		pthread_create(&ids[index], NULL, plain_ranges, &count);
	for (long index = 0; index < threads && index < MAX_THREADS; index++)
		pthread_join(ids[index], NULL);
}

static void reuse_descriptors(void)
{
	char name[32];

	closefrom(STDERR_FILENO + 1);
	for (int index = 0; index < OWN_FILES; index++) {
		snprintf(name, sizeof(name), "own-%d", index);
		dprintf(open(name, O_WRONLY | O_CREAT, 0600), "%s", name);
	}
}

static void count_signal(int number)
{
	signals_got[number]++;
}

static void touch(const char *name)
{
	FILE *file = fopen(name, "a");

	fprintf(file, "%d\n", getpid());
	fclose(file);
}

static void die(const char *how)
{
	if (strcmp(how, "abort") == 0)
		abort();
	if (strcmp(how, "_exit") == 0)
		_exit(7);
	raise(strcmp(how, "segv") == 0 ? SIGSEGV : SIGKILL);
}

/* Returns when a child has died, which is left unreaped. */
static void neglect_child(const char *how)
{
	siginfo_t info;
	pid_t child = fork();

	if (child == 0) {
		nvtxMarkA("child");
		die(how);
	}
	/* Not through libc, where the status would be overheard. */
	syscall(SYS_waitid, P_PID, child, &info, WEXITED | WNOWAIT, NULL);
}

static void *tick_and_exit(void *count)
{
	for (long done = 0; done < *(const long *)count; done++, usleep(10 * 1000))
		numbered_range();
	exit(0);
}

static void hand_over(long ticks)
{
	static long count;
	pthread_t heir;

	count = ticks;
	pthread_create(&heir, NULL, tick_and_exit, &count);
	pthread_exit(NULL);
}

static void obey(const char *verb, const char *value)
{
	long number = strtol(value, NULL, 10);

	if (strcmp(verb, "plain") == 0)
		plain_ranges(&number);
	for (long done = 0; strcmp(verb, "numbered") == 0 && done < number; done++)
		numbered_range();
	for (long done = 0; strcmp(verb, "tick") == 0 && done < number; done++, usleep(10 * 1000))
		numbered_range();
	while (strcmp(verb, "await") == 0 && access(value, F_OK) != 0)
		usleep(5 * 1000);
	if (strcmp(verb, "noise") == 0)
		noise(number);
	if (strcmp(verb, "threads") == 0)
		in_threads(number);
	if (strcmp(verb, "push") == 0)
		nvtxRangePushA(value);
	if (strcmp(verb, "pop") == 0)
		nvtxRangePop();
	if (strcmp(verb, "reuse") == 0)
		reuse_descriptors();
	if (strcmp(verb, "catch") == 0)
		signal((int)number, count_signal);
	if (strcmp(verb, "caught") == 0)
		printf("caught %d\n", signals_got[number]);
	if (strcmp(verb, "unset") == 0)
		unsetenv(value);
	if (strcmp(verb, "touch") == 0)
		touch(value);
	if (strcmp(verb, "say") == 0)
		puts(value);
	if (strcmp(verb, "neglect") == 0)
		neglect_child(value);
	if (strcmp(verb, "hand-over") == 0)
		hand_over(number);
	if (strcmp(verb, "die") == 0)
		die(value);
}

int main(int argc, char *argv[])
{
	for (int index = 1; index + 1 < argc; index += 2)
		obey(argv[index], argv[index + 1]);
	return 0;
}
