/* What each piece of GPU work followed, and which work a call of the host waited for.
 *
 * Work starts after its launch, and after the work before it in its stream. If it in fact started
 * right after later work of another stream, it is taken to have waited for that too. Short gaps
 * take the run's mean length in a replay, and others keep their own.
 *
 * Work is known by its place in the model's `gpu_work`, counted from 1. All that it follows has a
 * lower number.
 */
#pragma once

#include "analysis/replay/lanes.h"

struct queued_work {
	uint32_t previous;	 /* in its stream */
	uint32_t other;		 /* in another */
	int64_t launch_delay_ns; /* from the start of its launch */
	int64_t queue_delay_ns;	 /* from the end of those two */
};

struct device_wait {
	uint32_t work : 31;
	uint32_t is_all : 1; /* also for all of the process's work that ended before */
};

struct streams {
	const struct model *model;
	struct queued_work *queue;
	uint32_t *first_work;	   /* by process */
	struct device_wait *waits; /* by event, for a STEP_DEVICE_WAIT */
};

/* Marks the launches and the waits among the lanes' steps. Call streams_free() even if it fails. */
int streams_find(struct streams *streams, struct lanes *lanes);
void streams_free(struct streams *streams);

static inline const struct event *work_event(const struct model *model, uint32_t work)
{
	return &model->events[model->gpu_work.items[work - 1].event];
}
