/* A reference's card: the file in the meeting folder that says how to reach it.
 *
 * A card lies in one of a few numbered slots, and only its owner can read it. It is a line of
 * hexadecimal numbers (domain, machine, port, the secret's four words), a line for each address,
 * and the line "end". Creating it with O_EXCL is the whole election, so no file lock is needed. */
#pragma once

#include "tracer/probes/stamped.h"

enum {
	CARD_SLOTS = 8,
	CARD_MAX_ADDRESSES = 16,
};

struct password {
	uint64_t words[2];
};

/* Two passwords, so that whoever receives a question by mistake cannot answer it. */
struct secret {
	struct password question;
	struct password answer;
};

struct card {
	uint64_t domain;
	uint64_t machine;
	uint16_t port;
	struct secret secret;
	int address_count;
	struct in6_addr addresses[CARD_MAX_ADDRESSES];
};

enum card_state {
	CARD_READ,
	CARD_MISSING,
	CARD_UNREADABLE, /* still being written, or damaged */
};

/* This process's card, with a new secret. */
bool card_make(struct card *card, const char *domain_name, uint16_t port);

/* Drops the addresses that would lead back to our own host, such as a container bridge's. */
void card_keep_reachable(struct card *card, const struct card *own);

enum card_state card_read(const char *folder, int slot, struct card *card);

/* Returns false if the slot is taken. */
bool card_publish(const char *folder, int slot, const struct card *card);

/* Removes the slot's card if it is still this one. */
void card_withdraw(const char *folder, int slot, const struct card *card);
