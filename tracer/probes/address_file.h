/* The file in the meeting folder that says how to reach a reference.
 *
 * An address file lies in one of a few numbered slots, and only its owner can read it. It is a line
 * of hexadecimal numbers (domain, machine, port, the secret's four words), a line for each address,
 * and the line "end". Creating it with O_EXCL is the whole election, so no file lock is needed. */
#pragma once

#include "tracer/probes/stamped.h"

enum {
	ADDRESS_FILE_SLOTS = 8,
	MAX_ADDRESSES = 16,
};

struct password {
	uint64_t words[2];
};

/* Two passwords, so that whoever receives a question by mistake cannot answer it. */
struct secret {
	struct password question;
	struct password answer;
};

struct address_file {
	uint64_t domain;
	uint64_t machine;
	uint16_t port;
	struct secret secret;
	int address_count;
	struct in6_addr addresses[MAX_ADDRESSES];
};

enum address_file_state {
	ADDRESS_FILE_READ,
	ADDRESS_FILE_MISSING,
	ADDRESS_FILE_UNREADABLE, /* still being written, or damaged */
};

/* This process's address file, with a new secret. */
bool address_file_make(struct address_file *contact, const char *domain_name, uint16_t port);

/* Drops the addresses that would lead back to our own host, such as a container bridge's. */
void address_file_keep_reachable(struct address_file *contact, const struct address_file *own);

enum address_file_state address_file_read(const char *folder, int slot,
					  struct address_file *contact);

/* Returns false if the slot is taken. */
bool address_file_publish(const char *folder, int slot, const struct address_file *contact);

/* Removes the slot's address file if it is still this one. */
void address_file_withdraw(const char *folder, int slot, const struct address_file *contact);
