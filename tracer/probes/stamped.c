/* The kernel stamps a packet in the network driver, so neither the scheduler nor the network stack
 * adds to a trip. Its stamps are wall time, which may be slewed or stepped at any moment. So the
 * wall clock is read before and after each one, and the less favourable reading converts it.
 * Without a stamp, the host time around the system call serves. */
#include "tracer/probes/stamped.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>

#include "common/ticks.h"

enum {
	IPV4_AT = 12, /* in a mapped address */
	CONTROL_BYTES = 256,
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

struct in6_addr address_from_ipv4(struct in_addr ipv4)
{
	struct in6_addr address = {.s6_addr = {[IPV4_AT - 2] = 0xff, 0xff}};

	memcpy(address.s6_addr + IPV4_AT, &ipv4, sizeof(ipv4));
	return address;
}

bool address_is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[IPV4_AT] == IN_LOOPBACKNET);
}

static struct endpoint endpoint_of(const union socket_address *address)
{
	if (address->any.sa_family == AF_INET6)
		return (struct endpoint){address->ipv6.sin6_addr, ntohs(address->ipv6.sin6_port)};
	return (struct endpoint){address_from_ipv4(address->ipv4.sin_addr),
				 ntohs(address->ipv4.sin_port)};
}

/* Returns the address's size, or 0 if a socket of that family cannot reach the endpoint. */
static socklen_t address_of(const struct endpoint *endpoint, int family,
			    union socket_address *address)
{
	if (family == AF_INET6) {
		address->ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6,
						      .sin6_port = htons(endpoint->port),
						      .sin6_addr = endpoint->address};
		return sizeof(address->ipv6);
	}
	address->ipv4 =
		(struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(endpoint->port)};
	memcpy(&address->ipv4.sin_addr, endpoint->address.s6_addr + IPV4_AT, sizeof(in_addr_t));
	return IN6_IS_ADDR_V4MAPPED(&endpoint->address) ? sizeof(address->ipv4) : 0;
}

/* By system call: a preloaded library that fakes the date does not fake the stamps. */
static struct wall_reading read_wall_once(void)
{
	struct timespec wall = {0};
	int64_t before_ns = host_ns();

	syscall(SYS_clock_gettime, CLOCK_REALTIME, &wall);

	int64_t after_ns = host_ns();

	return (struct wall_reading){before_ns, wall.tv_sec * NS_PER_S + wall.tv_nsec, after_ns};
}

static struct wall_reading read_wall(void)
{
	struct wall_reading cold = read_wall_once();
	struct wall_reading warm = read_wall_once();

	return warm.after_ns - warm.before_ns <= cold.after_ns - cold.before_ns ? warm : cold;
}

static bool open_family(struct stamped_socket *stamped, int family)
{
	union socket_address address = {.ipv6.sin6_family = (sa_family_t)family};
	socklen_t size = family == AF_INET6 ? sizeof(address.ipv6) : sizeof(address.ipv4);
	int descriptor = socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (descriptor < 0)
		return false;
	if (family == AF_INET6)
		setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
	*stamped = (struct stamped_socket){descriptor, family, .when_empty = read_wall()};
	if (bind(descriptor, &address.any, size) < 0 ||
	    getsockname(descriptor, &address.any, &size) < 0) {
		close(descriptor);
		return false;
	}
	stamped->port = endpoint_of(&address).port;
	return true;
}

bool stamped_open(struct stamped_socket *stamped)
{
	return open_family(stamped, AF_INET6) || open_family(stamped, AF_INET);
}

void stamped_close(struct stamped_socket *stamped)
{
	close(stamped->descriptor);
}

void stamped_ask_kernel(struct stamped_socket *stamped)
{
	int flags = SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_RX_SOFTWARE |
		    SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_OPT_TSONLY;

	if (!stamped->asked_for_stamps)
		setsockopt(stamped->descriptor, SOL_SOCKET, SO_TIMESTAMPING, &flags, sizeof(flags));
	stamped->asked_for_stamps = true;
}

/* recvmsg(), with the kernel's stamp in *wall_ns, or 0 there. */
static ssize_t receive(int descriptor, struct msghdr message, int flags, int64_t *wall_ns)
{
	union {
		struct cmsghdr aligned;
		char bytes[CONTROL_BYTES];
	} control;

	message.msg_control = &control;
	message.msg_controllen = sizeof(control);
	*wall_ns = 0;

	ssize_t size = recvmsg(descriptor, &message, flags);

	for (struct cmsghdr *part = size < 0 ? NULL : CMSG_FIRSTHDR(&message); part;
	     part = CMSG_NXTHDR(&message, part)) {
		struct scm_timestamping stamps;

		if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_TIMESTAMPING)
			continue;
		memcpy(&stamps, CMSG_DATA(part), sizeof(stamps));
		*wall_ns = stamps.ts[0].tv_sec * NS_PER_S + stamps.ts[0].tv_nsec;
	}
	return size;
}

/* Empties the queue of departure stamps, and returns the first one since `wall_ns`, or 0. It may
 * be that of an earlier datagram which was held up; that only makes a departure earlier. */
static int64_t first_departure_since(int descriptor, int64_t wall_ns)
{
	int64_t first_ns = 0;
	int64_t stamp_ns;
	/* Given no buffer at all, qemu 7 reports an empty message for ever. */
	struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1}, .msg_iovlen = 1};

	while (receive(descriptor, message, MSG_ERRQUEUE, &stamp_ns) >= 0)
		if (stamp_ns >= wall_ns && (!first_ns || stamp_ns < first_ns))
			first_ns = stamp_ns;
	return first_ns;
}

int64_t stamped_send(struct stamped_socket *stamped, const struct endpoint *to, const void *data,
		     size_t size)
{
	union socket_address address;
	socklen_t address_size = address_of(to, stamped->family, &address);
	struct wall_reading before = read_wall();

	if (address_size)
		sendto(stamped->descriptor, data, size, 0, &address.any, address_size);

	int64_t stamp_ns = first_departure_since(stamped->descriptor, before.wall_ns);
	struct wall_reading after = read_wall();
	int64_t departure_ns =
		stamp_ns + MIN(before.before_ns - before.wall_ns, after.before_ns - after.wall_ns);

	if (!stamp_ns || departure_ns < before.after_ns || departure_ns > after.before_ns)
		return before.after_ns;
	return departure_ns;
}

ssize_t stamped_receive(struct stamped_socket *stamped, void *data, size_t size,
			struct endpoint *from, int64_t *arrival_ns)
{
	union socket_address address = {0};
	struct msghdr message = {.msg_name = &address,
				 .msg_namelen = sizeof(address),
				 .msg_iov = &(struct iovec){data, size},
				 .msg_iovlen = 1};
	struct wall_reading on_entry = read_wall();
	int64_t stamp_ns;
	ssize_t received = receive(stamped->descriptor, message, MSG_TRUNC, &stamp_ns);

	if (received < 0) {
		/* A stamp that came late would keep poll() from sleeping. */
		first_departure_since(stamped->descriptor, 0);
		stamped->when_empty = on_entry;
		return -1;
	}

	struct wall_reading before = stamped->when_empty;
	struct wall_reading after = read_wall();

	*from = endpoint_of(&address);
	*arrival_ns =
		stamp_ns + MAX(before.after_ns - before.wall_ns, after.after_ns - after.wall_ns);
	if (!stamp_ns || *arrival_ns < before.before_ns || *arrival_ns > after.before_ns)
		*arrival_ns = after.before_ns;
	return received;
}
