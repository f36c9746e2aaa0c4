/* Sequence numbers. A channel is a communicator, a peer and a tag; MPI delivers its messages in
 * order, so the sender's n-th is the receiver's n-th. Everything here runs under the lock.
 *
 * A send is numbered when it is posted. Receives match in the order of their posting, but
 * complete in any order, and a wildcard's channel is known only then. So a receive is numbered
 * once it is clear which earlier ones took a message of its channel. Until then it has a ticket.
 *
 * RECORD_NULL stands for a number that cannot be known. */
#pragma once

#include "mpi/comm.h"

int64_t channel_send(struct comm *comm, int peer, int tag);

/* Counts the partitioned requests of one direction, which match in the order of their making. */
int64_t channel_partitioned(struct comm *comm, int peer, int tag, bool is_receive);

/* Says that a numbered send or receive was no message after all. Needs no lock. */
void channel_take_back(const struct envelope *envelope, bool is_receive);

/* Sets the operation's `receive`, and the sequence number that it will probably have. One that
 * cannot be cancelled may get its number at once, and then has no `receive`. */
void receive_post(struct comm *comm, struct operation *operation, bool is_blocking);

/* Ends a `receive`, and returns its number or a negative ticket. `event` is the call in progress,
 * under which numbers for earlier tickets are recorded. */
int64_t receive_arrived(struct receive *receive, int source, int tag, event_ref event);

/* Ends a `receive` that took no message. */
void receive_withdraw(struct receive *receive, event_ref event);

/* Leaves a `receive` whose outcome will never be seen. */
void receive_abandon(struct receive *receive);

void receive_cancelling(struct receive *receive);

void channels_free(struct comm *comm);
