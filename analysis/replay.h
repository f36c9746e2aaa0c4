/* Runs the job again on paper, with a network on which MPI calls take no time of their own.
 *
 * Method. Each thread has a real clock and an ideal one, which both begin at the start of its
 * active span. Time outside MPI moves both on alike. An MPI call moves the real clock to its end,
 * but the ideal one only to the ideal start of the last call that it needs (model/needs.h): the
 * send of its message, the root of its broadcast, or all members of its collective. A call that
 * never ended keeps its length, since no network would have ended it.
 *
 * A thread runs until it needs a call that another thread has not reached. It is then put on a
 * stack, and the other runs as far as that call. So each event and each need is passed once, and
 * the cost is linear, in 8 bytes an event.
 *
 * Invariants:
 *   - A thread's ideal clock never goes back, and is never later than its real clock. So the ideal
 *     run is no longer than the real one.
 *   - A thread is on the stack at most once. A need that leads back to a thread on the stack, which
 *     only errors of the clocks can bring about, is dropped.
 */
#pragma once

#include "model/needs.h"

/* By thread: when its active span would have ended. The caller frees them. */
int64_t *replay(const struct model *model, const struct needs *needs);
