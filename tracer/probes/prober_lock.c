#include "tracer/probes/prober_lock.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
	/* Leaves the recorder most of the usual 1024 descriptors. */
	MAX_STANDING_BY = 384,
	/* The tasks of a host mostly end together. The lock need not pass through all of them. */
	SUCCESSION_PAUSE_MS = 100,
	SOCKET_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK,
};

static bool peer_is_our_user(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       peer.uid == geteuid();
}

/* Returns when the holder has gone, or we are to stop. */
static void stand_by(int connection, struct session *session, int stop_descriptor)
{
	struct pollfd waits[] = {{connection, POLLIN, 0}, {stop_descriptor, POLLIN, 0}};
	struct record_clock_probe measurement;

	while (poll(waits, COUNT_OF(waits), -1) < 0 || waits[0].revents) {
		ssize_t size = recv(connection, &measurement, sizeof(measurement), 0);

		if (size == sizeof(measurement))
			session_post(session, 0, FACT_AT_CLOCK_PROBE(&measurement));
		else if (size >= 0 || errno != EAGAIN)
			return;
	}
}

/* Returns true if we are to probe. When in doubt we are: a second prober does no harm. */
static bool take_or_stand_by(struct prober_lock *lock, const struct sockaddr_un *address,
			     struct session *session, int stop_descriptor)
{
	int descriptor = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);

	if (descriptor < 0)
		return true;
	if (bind(descriptor, (const void *)address, sizeof(*address)) == 0) {
		listen(descriptor, MAX_STANDING_BY);
		lock->listener = descriptor;
		return true;
	}

	bool is_held = errno == EADDRINUSE;

	if (is_held && connect(descriptor, (const void *)address, sizeof(*address)) == 0) {
		is_held = peer_is_our_user(descriptor);
		if (is_held)
			stand_by(descriptor, session, stop_descriptor);
	}
	close(descriptor);
	return !is_held;
}

bool prober_lock_acquire(struct prober_lock *lock, uint64_t name, struct session *session,
			 int stop_descriptor)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct pollfd stop = {stop_descriptor, POLLIN, 0};

	*lock = (struct prober_lock){.listener = -1};
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "trace-clock-%" PRIx64, name);
	while (!take_or_stand_by(lock, &address, session, stop_descriptor))
		if (poll(&stop, 1, SUCCESSION_PAUSE_MS) > 0)
			return false;
	return true;
}

static void admit_newcomers(struct prober_lock *lock)
{
	while (lock->listener >= 0 && lock->standing_by.count < MAX_STANDING_BY) {
		int connection = accept4(lock->listener, NULL, NULL, SOCKET_FLAGS);

		if (connection < 0)
			return;
		if (peer_is_our_user(connection))
			*vector_push(&lock->standing_by) = connection;
		else
			close(connection);
	}
}

void prober_lock_share(struct prober_lock *lock, const struct record_clock_probe *measurement)
{
	size_t kept = 0;

	admit_newcomers(lock);
	vector_for_each(connection, &lock->standing_by) {
		if (send(*connection, measurement, sizeof(*measurement), MSG_NOSIGNAL) >= 0 ||
		    errno == EAGAIN)
			lock->standing_by.items[kept++] = *connection;
		else
			close(*connection);
	}
	lock->standing_by.count = kept;
}

void prober_lock_release(struct prober_lock *lock)
{
	if (lock->listener >= 0)
		close(lock->listener);
	vector_for_each(connection, &lock->standing_by)
		close(*connection);
	free(lock->standing_by.items);
}
