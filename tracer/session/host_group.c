#include "tracer/session/host_group.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
	/* The tasks of a host mostly end together. The lead need not pass through all of them. */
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

/* Returns true if we are to lead. When in doubt we are: a second leader does no harm. */
static bool lead_or_follow(struct host_group *group, const struct sockaddr_un *address,
			   host_follower *follow, void *context)
{
	int descriptor = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);

	if (descriptor < 0)
		return true;
	if (bind(descriptor, (const void *)address, sizeof(*address)) == 0) {
		listen(descriptor, SOMAXCONN);
		group->listener = descriptor;
		return true;
	}

	bool is_held = errno == EADDRINUSE;

	if (is_held && connect(descriptor, (const void *)address, sizeof(*address)) == 0) {
		is_held = peer_is_our_user(descriptor);
		if (is_held)
			follow(descriptor, context);
	}
	close(descriptor);
	return !is_held;
}

/* A leader has a descriptor for each task of its host, which may be many hundreds. */
static void allow_more_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

bool host_group_lead(struct host_group *group, const char *purpose, uint64_t name,
		     int stop_descriptor, host_follower *follow, void *context)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct pollfd stop = {stop_descriptor, POLLIN, 0};

	*group = (struct host_group){.listener = -1};
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "trace-%s-%" PRIx64, purpose,
		 name);
	while (!lead_or_follow(group, &address, follow, context))
		if (poll(&stop, 1, SUCCESSION_PAUSE_MS) > 0)
			return false;
	allow_more_descriptors();
	return true;
}

/* A recorder may lead two groups, and needs descriptors of its own. */
bool host_group_has_room(const struct host_group *group)
{
	struct rlimit limit;

	return group->listener >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       group->members.count < limit.rlim_cur / 8 * 3;
}

void host_group_admit(struct host_group *group)
{
	while (host_group_has_room(group)) {
		int connection = accept4(group->listener, NULL, NULL, SOCKET_FLAGS);

		if (connection < 0)
			return;
		if (peer_is_our_user(connection))
			*vector_push(&group->members) = connection;
		else
			close(connection);
	}
}

bool host_group_send(int connection, const void *message, size_t size)
{
	return send(connection, message, size, MSG_NOSIGNAL) >= 0 || errno == EAGAIN;
}

void host_group_drop(struct host_group *group, size_t member)
{
	close(group->members.items[member]);
	group->members.items[member] = group->members.items[--group->members.count];
}

void host_group_leave(struct host_group *group)
{
	if (group->listener >= 0)
		close(group->listener);
	vector_for_each(connection, &group->members)
		close(*connection);
	free(group->members.items);
}
