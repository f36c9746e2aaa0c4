/* The samples of a replay's leading lanes, running or asleep, and their stacks. */
#pragma once

#include <math.h>

#include "analysis/replay/lanes.h"

struct work_sample {
	int64_t time;
	size_t slot;	/* of its stretch */
	int64_t ns;	/* that it stands for */
	float looks;	/* a row of a long sleep stands for several */
	uint32_t stack; /* in `frames` */
	bool is_blocked;
};

struct sampled_frame {
	uint32_t caller; /* 0, or a lower number than its own */
	uint32_t function;
};

struct lane_samples {
	size_t first; /* the next lane's ends them */
	int64_t work_ns;
	int64_t running_ns; /* of the work, by its samples */
	int64_t blocked_ns;
	int64_t all_running_ns; /* also within calls */
	int64_t all_queued_ns;	/* for a core */
};

/* The wall time for which a unit of the lane's CPU time stands: it also waited for a core. */
static inline double lane_samples_slowdown(const struct lane_samples *lane)
{
	if (!lane->running_ns)
		return 1;
	return fmax(1, fmin((double)(lane->work_ns - lane->blocked_ns) / (double)lane->running_ns,
			    1 + (double)lane->all_queued_ns / (double)lane->all_running_ns));
}

struct work_samples {
	/* By lane and time. Only those of work: none within MPI, or in a wait for the GPU. */
	VECTOR(struct work_sample) list;
	struct lane_samples *of_lane;
	VECTOR(struct sampled_frame) frames; /* from 1 */
	text_list functions;		     /* their short names, from 1 */
	bool has_running;
	bool has_blocked;
};

/* Call work_samples_free() even if it fails. */
int work_samples_load(struct work_samples *samples, const struct lanes *lanes);
void work_samples_free(struct work_samples *samples);

#define work_samples_for_each(each, samples, lane)                                                 \
	for (const struct work_sample *(each) =                                                    \
		     (samples)->list.count                                                         \
			     ? (samples)->list.items + (samples)->of_lane[lane].first              \
			     : NULL;                                                               \
	     (each) && (each) < (samples)->list.items + (samples)->of_lane[(lane) + 1].first;      \
	     (each)++)
