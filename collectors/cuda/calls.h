/* Host calls. CUPTI calls back on the program's own thread, before and after each, so a call is in
 * the ring while it blocks. The driver calls that a runtime call makes are not events; they give
 * it its arguments. */
#pragma once

#include "collectors/core/collector.h"
#include "collectors/cuda/api.h"
#include "collectors/cuda/ledger.h"

/* The outermost call in progress on a thread. */
struct call {
	struct api api;
	const char *name;
	uint32_t correlation;
	struct origin origin;
	bool took_turn; /* see kernel_take_turn() */
	bool captured;	/* it added to a graph */
	bool submitted; /* it queued a kernel or a graph, on `stream` */
	CUstream stream;
	struct queue queue;
};

/* Once, before the first callback. */
void calls_start(void);

void CUPTIAPI calls_on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
				const void *data);

/* Until called again with false, this thread's calls to CUDA are ours, and are not recorded. */
void calls_hide(bool hidden);

/* From now on each call that could complete or release something is followed by a flush. */
void calls_flush_eagerly(void);

/* Says why, if no call was recorded. */
void calls_finish(void);

/* For a forked child, in which CUPTI does not work. */
void calls_ignore(void);
