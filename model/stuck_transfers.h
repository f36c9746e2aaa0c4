/* Transfers that stood still because the other side was outside MPI.
 *
 * Most MPIs move a large message, or take a non-blocking collective a step further, only within a
 * call. So a call can be held up by a rank that has begun its part, and then computes. No record
 * says so. It is taken to be so if the call ended right after that rank came back to MPI: so soon
 * that nearly all of its time lay before, and yet late enough for all the data to have moved since.
 */
#pragma once

#include "model/events.h"

enum {
	/* A shorter call is not looked at. */
	MIN_STUCK_TRANSFER_NS = 100 * 1000,
	/* No MPI needs the other side for a smaller message. */
	MIN_RENDEZVOUS_BYTES = 1024,
};

struct stuck_transfer {
	uint32_t event;	  /* the call that was held up */
	uint32_t resumed; /* the call with which the other side came back */
};

typedef VECTOR(struct stuck_transfer) stuck_transfer_list;

/* Adds `event` if it was held up so. The other side began its part with the call `begun`, and
 * completed it with `done`. `bytes` is 0 for a collective. */
void stuck_transfers_consider(stuck_transfer_list *list, const struct model *model, uint32_t event,
			      uint32_t begun, uint32_t done, int64_t bytes);

/* After the last of those. */
void stuck_transfers_sort(stuck_transfer_list *list);

/* The latest call that let `event` go on in this way, or 0. */
uint32_t stuck_transfers_find(const stuck_transfer_list *list, const struct model *model,
			      uint32_t event);
