/* Charges each wait to the threads that began it. The late rank is often not to blame: it may have
 * been waiting for a third one itself.
 *
 * Method. Two chains of work lead to a wait: one to the late call, and one to the call that waited.
 * The wait is their difference in length. Each is followed back in time: along its thread to that
 * thread's previous wait, and from there across to the thread that was late then. The chain whose
 * head is later moves first. They are followed until they meet, in the same stretch of work of one
 * thread, since all that came before delayed both alike.
 *
 * The wait is then shared out:
 *   1. What the late chain lost to stalls of the tracer, beyond the other, is the tracer's.
 *   2. A transfer that stood still is the doing of the thread that stayed outside MPI. So is what
 * the late chain lost to such transfers, beyond the other.
 *   3. Each thread of the late chain gets a weight, the smaller of
 *        - the time that it has on that chain and not on the other, and
 *        - how much more it worked than the waiting thread since the chains parted.
 *      So a rank that only passed a delay on gets none, and in a ring every rank gets its own.
 *   4. If those weights explain under half of the wait, and the chains did not meet, the wait has
 *      the cause of the last one that was followed. If they did meet, the threads worked one after
 *      the other, and the first of the two measures alone is the weight.
 *
 * Invariants:
 *   - The shares of a wait are positive, and add up to its length exactly.
 *   - Waits are taken in the order of their ends, so an earlier wait's cause is known.
 *   - A chain only moves back in time, by at most MAX_HOPS waits. So a wait has a constant cost.
 */
#pragma once

#include "analysis/waits.h"

/* The shares of a wait add up to its length. */
struct share {
	uint32_t cause_thread; /* 0 for a stall of the tracer */
	bool is_for_transfer;  /* by rule 2 */
	int64_t ns;
};

typedef void share_visitor(void *state, const struct wait *wait, struct share share);

/* In order of time. */
void causes_visit(const struct model *model, struct waits *waits, share_visitor *visit,
		  void *state);
