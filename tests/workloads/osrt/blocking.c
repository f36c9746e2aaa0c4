/* Calls of the C library whose number, sizes and errors are known. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../scenes.h"

enum {
	WRITES = 1000,
	FILES = 300,
	HANDLER_WRITES = 200,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static atomic_int stage;

static void write_file(const char *path, int count, size_t bytes)
{
	int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	while (count--)
		CHECK(write(file, "0123456789", bytes) == (ssize_t)bytes);
	close(file);
}

/* All of them get the same descriptor in turn. */
static void files(void)
{
	char line[16];

	write_file("first", WRITES, 10);
	write_file("second", WRITES, 3);

	FILE *stream = fopen("third", "w+");

	CHECK(stream && fprintf(stream, "%d %.1f\n", WRITES, 0.5) == 9);
	rewind(stream);
	CHECK(fgets(line, sizeof(line), stream) && strcmp(line, "1000 0.5\n") == 0);
	CHECK(!fgets(line, sizeof(line), stream));
	fclose(stream);
	CHECK(open("missing", O_RDONLY) < 0 && errno == ENOENT);
	CHECK(open((const char *)(size_t)stage + 1, O_RDONLY) < 0 && errno == EFAULT); /* NOLINT */
	errno = EDOM;
	write_file("/dev/null", WRITES, 1);
	CHECK(errno == EDOM);
}

static void many_files(void)
{
	char name[32];

	for (int index = 0; index < FILES; index++) {
		snprintf(name, sizeof(name), "file%d", index);
		write_file(name, 2, (size_t)index % 10);
	}
}

static void killed(void)
{
	write_file("/dev/null", WRITES, 1);
	raise(SIGKILL);
}

static void await_stage(int wanted)
{
	while (stage < wanted)
		sched_yield();
}

/* The library marks a mutex that somebody waits for. */
static void *hold_until_wanted(void *unused)
{
	pthread_mutex_lock(&mutex);
	stage = 1;
	while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) < 2)
		sched_yield();
	sleep_ms(20);
	pthread_mutex_unlock(&mutex);
	return unused;
}

__attribute__((noinline)) static void wait_for_mutex(void)
{
	CHECK(pthread_mutex_lock(&mutex) == 0);
	pthread_mutex_unlock(&mutex);
}

static void contended(void)
{
	pthread_t thread;

	printf("%lld\n", (long long)(size_t)&mutex);
	for (int count = 0; count < WRITES; count++)
		wait_for_mutex();
	pthread_create(&thread, NULL, hold_until_wanted, NULL);
	await_stage(1);
	wait_for_mutex();
	pthread_join(thread, NULL);
}

static void *lock_and_leave(void *robust)
{
	pthread_mutex_lock(robust);
	return NULL;
}

static void mutex_kinds(void)
{
	pthread_mutexattr_t attributes;
	pthread_t thread;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&mutex, &attributes);
	pthread_create(&thread, NULL, lock_and_leave, &mutex);
	pthread_join(thread, NULL);
	CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD);
	CHECK(pthread_mutex_lock(&mutex) == EDEADLK);

	/* Here a try says EBUSY, and only the real call knows better. */
	pthread_mutex_t checking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

	CHECK(pthread_mutex_lock(&checking) == 0);
	CHECK(pthread_mutex_lock(&checking) == EDEADLK);
}

static void *sleep_on_semaphore(void *semaphore)
{
	sem_wait(semaphore);
	return NULL;
}

static void stuck(void)
{
	sem_t semaphore;
	pthread_t thread;
	int ends[2];
	char byte;

	CHECK(pipe(ends) == 0 && sem_init(&semaphore, 0, 0) == 0);
	pthread_create(&thread, NULL, sleep_on_semaphore, &semaphore);
	printf("%d\n", getpid());
	fflush(stdout);
	CHECK(read(ends[0], &byte, 1) == 1);
}

static void unlock_and_count(void *held)
{
	stage += pthread_mutex_unlock(held) == 0;
}

static void *wait_for_ever(void *unused)
{
	pthread_mutex_lock(&mutex);
	pthread_cleanup_push(unlock_and_count, &mutex);
	stage = 1;
	pthread_cond_wait(&never, &mutex);
	pthread_cleanup_pop(0);
	return unused;
}

static void cancel(void)
{
	for (int round = 0; round < 10; round++) {
		pthread_t thread;
		void *result;

		stage = 0;
		pthread_create(&thread, NULL, wait_for_ever, NULL);
		await_stage(1);
		pthread_cancel(thread);
		pthread_join(thread, &result);
		CHECK(result == PTHREAD_CANCELED && stage == 2);
	}
}

static int null_file;
static sigjmp_buf escape;

static void write_in_handler(int number)
{
	(void)number;
	stage += (int)write(null_file, "x", 1);
}

static void handlers(void)
{
	int writes = 0;

	null_file = open("/dev/null", O_WRONLY);
	signal(SIGALRM, write_in_handler);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
	while (stage < HANDLER_WRITES)
		writes += (int)write(null_file, "x", 1);
	signal(SIGALRM, SIG_IGN);
	fprintf(stderr, "writes: %d\n", writes + stage);
}

static void jump_out(int number)
{
	siglongjmp(escape, number);
}

static void jump(void)
{
	sigset_t signals;

	signal(SIGUSR1, jump_out);
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	raise(SIGUSR1);
	sigemptyset(&signals);
	if (!sigsetjmp(escape, 1))
		sigsuspend(&signals);
	write_file("after", 1, 5);
}

/* The child turns the descriptor into another file, in memory that it shares with its parent. */
static void vforked(void)
{
	int file = open("parent", O_WRONLY | O_CREAT, 0600);
	int status;
	pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

	if (child == 0) {
		/* NOLINTBEGIN(clang-analyzer-unix.Vfork): shells and Python do just this. */
		dup2(open("child", O_WRONLY | O_CREAT, 0600), file);
		if (write(file, "c", 1) == 1)
			execlp("true", "true", NULL);
		/* NOLINTEND(clang-analyzer-unix.Vfork) */
		_exit(1);
	}
	CHECK(waitpid(child, &status, 0) == child && status == 0);
	CHECK(write(file, "parent", 6) == 6);
}

static void close_all(void)
{
	sleep_ms(1);
	for (int file = 3; file < 1024; file++)
		close(file);
	CHECK(open("/dev/null", O_RDONLY) == 3);
	many_files();
	sleep_ms(1);
	CHECK(open("/dev/null", O_RDONLY) == 4);
}

static void *allocate_often(void *unused)
{
	for (size_t round = 0; round < 200; round++) {
		char *volatile block = malloc(round % 50 * 20000 + 1);

		CHECK(block);
		block[0] = 1;
		free(block);
	}
	sleep_ms(1);
	return unused;
}

static void allocate(void)
{
	pthread_t threads[8];

	for (int index = 0; index < 8; index++)
		pthread_create(&threads[index], NULL, allocate_often, NULL);
	if (fork() == 0) {
		write_file("/dev/null", 1, 1);
		_exit(0);
	}
	for (int index = 0; index < 8; index++)
		pthread_join(threads[index], NULL);
	wait(NULL);
	puts(getenv("LD_PRELOAD") && strstr(getenv("LD_PRELOAD"), "malloc") ? "preloaded"
									    : "plain");
}

#ifdef __x86_64__
int old_init(void *condition, void *attributes);
int old_timedwait(void *condition, pthread_mutex_t *held, const struct timespec *until);
__asm__(".symver old_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver old_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
#endif

/* The old type is one pointer, so the new function would write past it. */
static void old_condition(void)
{
#ifdef __x86_64__
	size_t words[8] = {0};

	old_init(words, NULL);
	pthread_mutex_lock(&mutex);
	CHECK(old_timedwait(words, &mutex, &(struct timespec){0}) == ETIMEDOUT);
	CHECK(words[0] > 4096 && !words[1] && !words[2] && !words[3] && !words[4]);
#endif
	CHECK(pthread_cond_timedwait(&never, &mutex, &(struct timespec){0}) == ETIMEDOUT);
}

int main(int argc, char *argv[])
{
	static const struct scene scenes[] = {
		{"files", files},
		{"many-files", many_files},
		{"killed", killed},
		{"contended", contended},
		{"mutex-kinds", mutex_kinds},
		{"stuck", stuck},
		{"cancel", cancel},
		{"handlers", handlers},
		{"jump", jump},
		{"vfork", vforked},
		{"close-all", close_all},
		{"allocate", allocate},
		{"old-condition", old_condition},
	};

	return PLAY_SCENE(argc, argv, scenes);
}
