/* The samples of threads, running or asleep, as one list. */
#pragma once

#include "common/session.h"
#include "model/model.h"

struct sample {
	int64_t time;
	int64_t ns; /* of CPU time around `time`; for a blocked sample, of wall time before it */
	int64_t stack_id;
	uint32_t owner; /* the index of its thread among those that were asked for */
	bool is_blocked;
};

struct samples {
	VECTOR(struct sample) list; /* by owner and time */
	/* Whether any thread of the owners' processes has such. */
	bool has_running;
	bool has_blocked;
};

/* A thread goes by its `process_id` and `tid`, so it need not be one of the model's. A NULL one has
 * no samples. Free the list even if this fails. */
int samples_load(struct samples *samples, sqlite3 *db, const struct thread *const *owners,
		 size_t count);

/* How coarsely a sample's time is known. A long sleep is one row, but was seen at every look. */
static inline int64_t sample_grain_ns(const struct sample *sample)
{
	return sample->is_blocked ? least(sample->ns, LOOK_PERIOD_NS) : sample->ns;
}
