/* Makes calls of each family, and lists them on standard error: name, bytes or -1, and errno. */
#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "../scenes.h"

static const struct timespec past;
static char bytes[16];
static struct iovec five = {bytes, 5};

static long list(const char *name, long result, long size, int error)
{
	dprintf(STDERR_FILENO, "%s %ld %d\n", name, size, error);
	return result;
}

static long list_status(const char *name, long result)
{
	return list(name, result, -1, result < 0 ? errno : 0);
}

static long list_size(const char *name, long result)
{
	return list(name, result, result < 0 ? 0 : result, result < 0 ? errno : 0);
}

static long list_error(const char *name, int result)
{
	return list(name, result, -1, result);
}

#define STATUS(name, ...) list_status(#name, name(__VA_ARGS__))
#define SIZE(name, ...) list_size(#name, name(__VA_ARGS__))
#define ERROR(name, ...) list_error(#name, name(__VA_ARGS__))
#define PLAIN(name, ...) list(#name, name(__VA_ARGS__), -1, 0)

static void files(void)
{
	int file = (int)STATUS(open, "data", O_CREAT | O_RDWR, 0600);
	struct statx more;
	struct stat status;

	CHECK(SIZE(pwrite, file, bytes, 9, 3) == 9);
	CHECK(SIZE(preadv, file, &five, 1, 10) == 2);
	CHECK(STATUS(fcntl, file, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0);
	CHECK(STATUS(fstat, file, &status) == 0 && status.st_size == 12);
	CHECK(STATUS(statx, AT_FDCWD, "data", 0, STATX_SIZE, &more) == 0 && more.stx_size == 12);
	CHECK(STATUS(fstatat, AT_FDCWD, "data/below", &status, 0) < 0);
	CHECK(STATUS(access, "missing", R_OK) < 0);
	CHECK(STATUS(fsync, file) == 0);
	CHECK(STATUS(aio_suspend, (const struct aiocb *[]){NULL}, 1, &past) == 0);
	CHECK(STATUS(close, file) == 0);
	CHECK(SIZE(read, file, bytes, 1) < 0);
	CHECK(SIZE(printf, "%.1f and %d %d %d %d %d %d %s\n", 0.5, 1, 2, 3, 4, 5, 6, "seven") > 0);
	CHECK(SIZE(puts, "line") == 5);
}

static void sockets(void)
{
	struct mmsghdr message = {.msg_hdr = {.msg_iov = &five, .msg_iovlen = 1}};
	struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST};
	struct addrinfo *found;
	int ends[2];

	CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
	CHECK(SIZE(sendmsg, ends[0], &message.msg_hdr, 0) == 5);
	CHECK(STATUS(poll, &(struct pollfd){ends[1], POLLIN, 0}, 1, -1) == 1);
	CHECK(SIZE(recvfrom, ends[1], bytes, sizeof(bytes), 0, NULL, NULL) == 5);
	CHECK(SIZE(recv, ends[1], bytes, sizeof(bytes), MSG_DONTWAIT) < 0);
	CHECK(STATUS(sendmmsg, ends[0], &message, 1, 0) == 1);
	CHECK(STATUS(recvmmsg, ends[1], &message, 1, 0, NULL) == 1);
	CHECK(STATUS(accept, ends[0], NULL, NULL) < 0);
	CHECK(STATUS(select, 0, NULL, NULL, NULL, &(struct timeval){0}) == 0);
	CHECK(STATUS(epoll_wait, epoll_create1(0), &(struct epoll_event){0}, 1, 0) == 0);
	CHECK(PLAIN(getaddrinfo, "no number", NULL, &numeric, &found) == EAI_NONAME);
}

static int give_seven(void *unused)
{
	return unused ? 0 : 7;
}

static void waits(void)
{
	pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
	sem_t semaphore;
	thrd_t thread;
	cnd_t condition;
	mtx_t mutex;
	int result;

	CHECK(pthread_rwlock_rdlock(&shared) == 0 && sem_init(&semaphore, 0, 1) == 0);
	CHECK(ERROR(pthread_rwlock_timedwrlock, &shared, &past) == ETIMEDOUT);
	CHECK(STATUS(sem_wait, &semaphore) == 0);
	CHECK(STATUS(sem_timedwait, &semaphore, &past) < 0);
	CHECK(ERROR(clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){0, -1}, NULL) ==
	      EINVAL);
	CHECK(STATUS(waitpid, -1, NULL, 0) < 0);

	CHECK(mtx_init(&mutex, mtx_timed) == thrd_success && cnd_init(&condition) == thrd_success);
	CHECK(mtx_lock(&mutex) == thrd_success);
	CHECK(PLAIN(mtx_timedlock, &mutex, &past) == thrd_timedout);
	CHECK(PLAIN(cnd_timedwait, &condition, &mutex, &past) == thrd_timedout);
	CHECK(thrd_create(&thread, give_seven, NULL) == thrd_success);
	CHECK(PLAIN(thrd_join, thread, &result) == thrd_success && result == 7);
}

int main(void)
{
	files();
	sockets();
	waits();
	return 0;
}
