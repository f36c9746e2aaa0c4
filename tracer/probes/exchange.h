/* The probe protocol. A prober asks one peer and answers others, on one socket and one thread:
 * whenever it waits, it answers.
 *
 * A host takes a limited number of followers and refers later ones to those, so that the probers
 * of a large job form a tree, and no host works harder than in a small job. */
#pragma once

#include "records.h"
#include "tracer/probes/address_file.h"

enum {
	MAX_FOLLOWERS = 32,
};

#define LONGEST_PROBE_PAUSE_NS (2 * NS_PER_S)

struct follower {
	uint64_t domain;
	struct endpoint endpoint;
	int64_t heard_ns; /* 0 in an unused entry */
};

struct exchange {
	struct stamped_socket socket;
	struct address_file own;
	struct secret followed; /* the secret that we ask with; we answer to it as to our own */
	uint32_t sequence;
	struct follower followers[MAX_FOLLOWERS];
	uint32_t referrals;
	int stop_descriptor;
	int64_t give_up_ns; /* 0 until we are told to stop; then no wait lasts beyond it */
};

bool exchange_open(struct exchange *exchange, const char *domain_name, int stop_descriptor);
void exchange_close(struct exchange *exchange);

/* Only answers, until then or until we are told to stop. */
void exchange_idle(struct exchange *exchange, int64_t until_ns);

/* Finds a peer to follow: the address file's owner, or a follower of it. Returns false if none
 * answers. Leaves the peer's addresses in the address file, the one that answered first. */
bool exchange_join(struct exchange *exchange, struct address_file *contact);

/* Sends a burst of probes to one of the address file's addresses. Returns false if none is
 * answered. */
bool exchange_measure(struct exchange *exchange, const struct address_file *peer, int address,
		      struct record_clock_probe *measurement);
