/* The requests in progress, by their handles.
 *
 * A handle is not unique. The library gives one and the same to requests that were over at once,
 * and reuses a freed one, perhaps before the thread that freed it is back in our wrapper. */
#pragma once

#include "mpi/comm.h"

struct request {
	/* The ring of requests with this handle. The table has the newest. */
	struct request *older;
	struct request *newer;
	word handle;
	word address; /* where the handle was put */
	uint64_t serial;
	bool is_known_by_address;
	bool is_active;
	bool is_cancelling;
	struct operation operation;

	/* Only in a persistent request. */
	bool is_persistent;
	bool is_partitioned;
	struct comm *comm;
	const char *name;
	int64_t starts;
};

/* The serial number of the latest request. Under the lock. */
extern uint64_t request_last_serial;

/* Files the operation of a call that succeeded. May return NULL. Not under the lock. */
struct request *request_add(struct call *call);

/* These run under the lock. */

/* The request that `handle`, read from `address`, stood for when `serial` was the latest. */
struct request *request_find(word handle, word address, uint64_t serial);
/* Takes a request out of the table, and puts it back. */
void request_detach(struct request *request);
void request_attach(struct request *request);
/* Frees a detached request. */
void request_free(struct request *request);

/* Records how a receive ended, in the call `event`. `error` is the receive's own. */
void receive_finish(struct operation *operation, word status, int error, event_ref event);
/* Gives up a receive that has taken its message, or will, without our seeing it. */
void receive_leave_unseen(struct operation *operation, event_ref event);

void io_finish(const struct operation *operation, word status, event_ref event);
