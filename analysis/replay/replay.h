/* Runs the job again on paper, with the same dependencies and other durations.
 *
 * Method. Each lane (lanes.h) has a clock of the replay, which begins at the start of its active
 * span. A stretch of work moves it on by the stretch's length, as changed. A step moves it to when
 * all that the step waits for has begun, and then on by the time of its transfer (transfers.h); or
 * to the end of the GPU work that it waits for (streams.h). A kernel that communicates ends as long
 * after its last partner's start as it really did.
 *
 * A lane runs until it needs a call that another lane has not reached. It is then put on a stack,
 * and the other runs as far as that call, and on until it would have to wait. So each event is
 * passed once, and the cost is linear, in 8 bytes an event.
 *
 * Invariants:
 *   - A lane's clock never goes back. On the ideal network it is never later than the real one.
 *   - A lane is on the stack at most once. A need that leads back to a lane on the stack, which
 *     only errors of the clocks can bring about, is dropped.
 */
#pragma once

#include "analysis/replay/changes.h"
#include "analysis/replay/streams.h"

/* By thread: when its active span would have ended if MPI calls took no time of their own. A call
 * that never ended keeps its length, since no network would have ended it. The caller frees them.
 */
int64_t *replay_on_ideal_network(const struct model *model, const struct needs *needs);

/* A run, ready to be replayed. It must stay where it is. */
struct replay {
	struct lanes lanes;
	struct transfers transfers;
	struct streams streams;
	int64_t measured_ns; /* the time in which any process was recorded */
	int64_t replayed_ns; /* the same in a replay with nothing changed */
};

/* Call replay_end() even if it fails. */
int replay_begin(struct replay *replay, const struct model *model, const struct needs *needs);
void replay_end(struct replay *replay);

/* The run's length with the changes. Unless it is NULL, `path_work_ns` gets by rank how much of its
 * scaled work lies on the critical path. */
int64_t replay_length_ns(const struct replay *replay, const struct changes *changes,
			 int64_t *path_work_ns);

/* How much shorter the changes make the run. */
static inline int64_t replay_gain_ns(const struct replay *replay, const struct changes *changes)
{
	return replay->replayed_ns - replay_length_ns(replay, changes, NULL);
}
