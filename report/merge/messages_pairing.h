/* Brings the two sides of each message together, in bounded memory. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

/* A send or a receive. Its fields are those of _mpi_sides; the first four name the message. */
struct side {
	int64_t src_slot; /* in _mpi_members */
	int64_t dst_slot;
	int64_t tag;
	int64_t sequence; /* RECORD_NULL if unknown: then it has no partner */
	int64_t event;
	int64_t other_event;
	int64_t bytes;
	int64_t time;
	bool is_receive : 1;
	int domain : 31; /* of the time's clock; for the caller to set and to read */
	uint32_t next;	 /* the pairing's own */
};

/* Takes a message. One of its sides may be NULL. */
typedef void pair_visitor(void *context, const struct side *send, const struct side *receive);

/* The same for both sides of a message, and for the messages that a rank receives in a row. */
uint64_t side_neighbourhood(const struct side *side);

/* `most_sides` is a bound on how many will be added. */
struct pairing *pairing_new(sqlite3 *db, int64_t most_sides, pair_visitor *visit, void *context);
void pairing_add(struct pairing *pairing, const struct side *side);

/* Visits what is left, and frees the pairing. Returns -1 if this or an earlier step failed. */
int pairing_finish(struct pairing *pairing);
