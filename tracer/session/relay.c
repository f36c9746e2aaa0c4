#include "tracer/session/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/process.h"

enum {
	ANSWER_LIMIT_MS = 1000,
};

static int supervisor_end = -1;
static int sampler_end = -1;

static ssize_t read_system_call(const struct relay_request *request, void *bytes)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/syscall", request->pid, request->tid);

	int file = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t count = file < 0 ? -1 : read(file, bytes, RELAY_MAX_BYTES);

	count = count < 0 ? -errno : count;
	if (file >= 0)
		close(file);
	return count;
}

ssize_t relay_read(const struct relay_request *request, void *bytes)
{
	if (request->tid)
		return read_system_call(request, bytes);

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process. */
	struct iovec from = {(void *)request->address, RELAY_MAX_BYTES};
	ssize_t count = process_vm_readv(request->pid, &(struct iovec){bytes, RELAY_MAX_BYTES}, 1,
					 &from, 1, 0);

	return count < 0 ? -errno : count;
}

int relay_open(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -1;
	/* Neither may take the place of a standard stream that the task was started without. */
	supervisor_end = fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	sampler_end = fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(ends[0]);
	close(ends[1]);
	return supervisor_end;
}

int relay_descriptor(void)
{
	return sampler_end;
}

/* An answer is the result, and then the bytes. */
static void *serve(void *unused)
{
	static char bytes[RELAY_MAX_BYTES];
	struct relay_request request;

	use_any_core();
	while (recv(supervisor_end, &request, sizeof(request), 0) == sizeof(request)) {
		ssize_t result = relay_read(&request, bytes);
		struct iovec parts[] = {{&result, sizeof(result)},
					{bytes, result < 0 ? 0 : (size_t)result}};

		sendmsg(supervisor_end, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
			MSG_NOSIGNAL);
	}
	return unused;
}

void relay_serve(void)
{
	sigset_t all, before;
	pthread_t thread;

	if (supervisor_end < 0)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	if (pthread_create(&thread, NULL, serve, NULL) == 0)
		pthread_detach(thread);
	else
		shutdown(supervisor_end, SHUT_RDWR);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static ssize_t take_answer(int descriptor, void *bytes, int timeout_ms)
{
	ssize_t result;
	struct iovec parts[] = {{&result, sizeof(result)}, {bytes, RELAY_MAX_BYTES}};

	if (poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, timeout_ms) <= 0)
		return -ETIMEDOUT;
	if (recvmsg(descriptor, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) <= 0)
		return -ENOTCONN;
	return result;
}

ssize_t relay_ask(int descriptor, const struct relay_request *request, void *bytes)
{
	static bool is_answer_owed;

	if (is_answer_owed && take_answer(descriptor, bytes, 0) == -ETIMEDOUT)
		return -ETIMEDOUT;
	is_answer_owed = false;
	if (send(descriptor, request, sizeof(*request), MSG_NOSIGNAL) < 0)
		return -ENOTCONN;

	ssize_t result = take_answer(descriptor, bytes, ANSWER_LIMIT_MS);

	is_answer_owed = result == -ETIMEDOUT;
	return result;
}
