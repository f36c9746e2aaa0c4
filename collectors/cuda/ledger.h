/* Recent calls by CUPTI's correlation id: what ties device work, which is delivered later and on
 * another thread, to the call that asked for it. It also knows which launches a successful
 * synchronisation has covered, and so which could have caused a fault. Any thread may call these.
 */
#pragma once

#include "collectors/cuda/kernel_names.h"
#include "common/record.h"

/* Where work was queued. Both are keys, which mean nothing but sameness. */
struct queue {
	uint64_t context;
	uint64_t stream;
};

struct origin {
	event_ref call; /* 0 if it was not recorded */
	event_ref range;
	event_ref operation;
	uint64_t start;
	const struct kernel_name *kernel; /* NULL unless the call launches one */
	uint32_t tid;
	bool is_kept; /* capture was on, and the kernel was chosen */
};

/* Takes the ledger's page faults, which would else fall to the program's launches. */
void ledger_touch_pages(void);

void ledger_add(uint32_t correlation, const struct origin *origin);

void ledger_forget(uint32_t correlation);

/* The call has queued a kernel or a graph, by `ticks`. */
void ledger_submit(uint32_t correlation, struct queue queue, uint64_t ticks);

/* Returns false for a call that is unknown, or long forgotten. */
bool ledger_find(uint32_t correlation, struct origin *origin);

/* The call's work was delivered, with its times. */
void ledger_deliver(uint32_t correlation);

/* All that was submitted to this context or stream before `ticks` has ended well. */
void ledger_settle(uint64_t key, uint64_t ticks);

/* A CUDA event stands for what the stream had before `ticks`; later, it is found complete. */
void ledger_mark_event(uint64_t event, uint64_t stream, uint64_t ticks);
void ledger_settle_event(uint64_t event);

/* Visits each submitted call that is not known to have ended well. `visit` holds the lock. */
void ledger_visit_unsettled(void (*visit)(const struct origin *origin, void *argument),
			    void *argument);
