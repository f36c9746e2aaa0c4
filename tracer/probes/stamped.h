/* A UDP socket that tells when each datagram left and arrived, in host time.
 *
 * A departure is never later than the truth, and an arrival never earlier. So a trip may look
 * slower than it was but never faster, which is all that the error bounds rest on. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct endpoint {
	struct in6_addr address; /* IPv4 is mapped into it */
	uint16_t port;
};

struct in6_addr address_from_ipv4(struct in_addr ipv4);
bool address_is_loopback(const struct in6_addr *address);

/* The kernel's wall clock, read between two host times. */
struct wall_reading {
	int64_t before_ns;
	int64_t wall_ns;
	int64_t after_ns;
};

struct stamped_socket {
	int descriptor;
	int family;
	uint16_t port;
	bool asked_for_stamps;
	struct wall_reading when_empty; /* all that is queued arrived after this */
};

/* Binds a free port on every address. */
bool stamped_open(struct stamped_socket *stamped);
void stamped_close(struct stamped_socket *stamped);

/* The kernel then stamps every packet of the host, so this is put off until there is a peer. */
void stamped_ask_kernel(struct stamped_socket *stamped);

/* Returns the departure. A datagram that cannot be sent is lost like any other. */
int64_t stamped_send(struct stamped_socket *stamped, const struct endpoint *to, const void *data,
		     size_t size);

/* Takes a datagram and returns its whole size, or -1 if none is waiting. */
ssize_t stamped_receive(struct stamped_socket *stamped, void *data, size_t size,
			struct endpoint *from, int64_t *arrival_ns);
