/* The times when a call could only wait, as another rank had not yet come to its side of it. The
 * view `waits` in views.sql gives the same rows to any SQLite client, but has all of a kernel's
 * wait. Here that is a wait of the process's main thread, as far as model/kernel_waits.h counts it.
 */
#pragma once

#include "model/kernel_waits.h"

enum wait_kind {
	WAIT_LATE_SENDER,
	WAIT_LATE_RECEIVER,
	WAIT_COLLECTIVE,
	WAIT_LATE_PROGRESS, /* model/stuck_transfers.h; the view lacks these */
	WAIT_KINDS,
};

extern const char *const wait_kind_names[WAIT_KINDS];

struct wait {
	int64_t start;
	int64_t total_ns; /* of this wait and all before it in the array */
	uint32_t event;
	uint32_t late_event; /* 0 if recording stopped before it began */
	uint32_t late_thread;
	uint32_t cause_thread : 30; /* causes.c's: the one with the largest share */
	uint32_t kind : 2;
};

struct waits {
	const struct needs *needs;
	struct spill *spill;
	struct wait *list;	/* by thread and time; the first is empty, and means none */
	uint32_t *thread_first; /* by thread, and one more */
	uint32_t *hints;	/* by thread: what was last found */
	int64_t longest_ns;
	int64_t doubtful_ns; /* in waits that were left out, as shorter than the clock error */
};

void waits_find(struct waits *waits, const struct model *model, const struct needs *needs);
void waits_free(struct waits *waits);

static inline int64_t wait_length_ns(const struct wait *wait)
{
	return wait->total_ns - wait[-1].total_ns;
}

static inline int64_t wait_end(const struct wait *wait)
{
	return wait->start + wait_length_ns(wait);
}

/* Its `event` is then the call in which the host waited, or else the kernel. */
static inline bool wait_is_of_kernel(const struct model *model, const struct wait *wait)
{
	return model_family(model, wait->late_event) == FAMILY_DEVICE_WORK;
}

/* The thread among whose waits it is. */
static inline uint32_t wait_thread(const struct model *model, const struct wait *wait)
{
	uint32_t thread = model->events[wait->event].thread;

	return wait_is_of_kernel(model, wait) ? model_process_of(model, thread)->main_thread
					      : thread;
}

/* The times of the thread's waits that are kernels'. The caller frees the items. */
span_set waits_of_kernels(const struct waits *waits, const struct model *model, uint32_t thread);

/* The thread's latest wait that ends by `time`, or NULL. Quick near the last one found. */
const struct wait *waits_latest(const struct waits *waits, uint32_t thread, int64_t time);

/* The thread's wait that is under way at `time`, or NULL. */
const struct wait *waits_under_way(const struct waits *waits, uint32_t thread, int64_t time);

/* How long the thread waited within the span. */
int64_t waits_within_ns(const struct waits *waits, uint32_t thread, struct span span);
