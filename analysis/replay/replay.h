/* Runs the job again on paper, with the same dependencies and other durations.
 *
 * Method. Each lane (lanes.h) has a clock of the replay, which begins at the start of its active
 * span. A stretch of work moves it on by the stretch's length, as changed. A step moves it to when
 * all that the step waits for has begun, and then on by the time of its transfer (transfers.h); or
 * to the end of the GPU work that it waits for (streams.h).
 *
 * A lane runs until it needs a call that another lane has not reached. It is then put on a stack,
 * and the other runs as far as that call. So each event and each need is passed once, and the cost
 * is linear, in 8 bytes an event.
 *
 * Invariants:
 *   - A lane's clock never goes back. On the ideal network it is never later than the real one.
 *   - A lane is on the stack at most once. A need that leads back to a lane on the stack, which
 *     only errors of the clocks can bring about, is dropped.
 */
#pragma once

#include "analysis/replay/streams.h"
#include "analysis/replay/transfers.h"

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

/* All zeros changes nothing. */
struct changes {
	float *added_ns;     /* by slot (lanes.h); see changes_add() */
	double *work_scales; /* by rank, for its host and its GPU. With 0, its calls take no time */
	double *call_scales; /* by name, for the time of an MPI call that is no waiting */
	bool *progresses;    /* by rank: its transfers go on while it is outside MPI */
	struct network network;
	bool keeps_transfer_times; /* each call takes its own, and not that of its class */
};

/* Makes a stretch or a piece of GPU work longer. */
void changes_add(struct changes *changes, const struct replay *replay, size_t slot, double ns);

/* Makes the work of a lane within the spans take `scale` times as long. */
void changes_scale_spans(struct changes *changes, const struct replay *replay, uint32_t lane,
			 const span_set *spans, double scale);

void changes_free(struct changes *changes, const struct replay *replay);

/* The run's length with the changes. Unless it is NULL, `path_work_ns` gets by rank how much of its
 * work lies on the critical path. */
int64_t replay_length_ns(const struct replay *replay, const struct changes *changes,
			 int64_t *path_work_ns);

/* How much shorter the changes make the run. */
static inline int64_t replay_gain_ns(const struct replay *replay, const struct changes *changes)
{
	return replay->replayed_ns - replay_length_ns(replay, changes, NULL);
}
