/* Charges each wait to the threads that began it.
 *
 * A wait is the difference between two chains of work: the one that led to the late call, and the
 * one that led to the waiting call. Both are followed back, from wait to wait, until they meet. The
 * wait is then shared among the threads on the late chain, each by the smaller of
 *   - the time that it has on that chain and not on the other, and
 *   - how much more it worked than the waiting thread since the chains parted.
 * So a rank that only passed a delay on gets no share, and in a ring every rank gets its own.
 */
#pragma once

#include "analysis/waits.h"

/* `cause_thread` is 0 for a stall of the tracer. The shares of a wait add up to its length. */
typedef void share_visitor(void *state, const struct wait *wait, uint32_t cause_thread,
			   int64_t share_ns);

/* In order of time. */
void causes_visit(const struct model *model, struct waits *waits, share_visitor *visit,
		  void *state);
