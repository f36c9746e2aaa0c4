/* Records NCCL's calls, whether a wrapper or the profiler plug-in learns of them. */
#pragma once

#include "collectors/core/collector.h"
#include "collectors/nccl/communicators.h"

enum {
	NONE = -1,
};

enum flow {
	FLOW_COLLECTIVE,
	FLOW_SEND,
	FLOW_RECEIVE,
};

struct operation {
	const char *name; /* a constant */
	enum flow flow;
	size_t count;
	/* Each of these may be NONE. */
	int datatype;
	int reduction;
	int peer;
};

/* Whether this thread is in a wrapper. */
extern FAST_THREAD_LOCAL bool is_in_wrapper;

/* These begin an event, which is 0 if it is not recorded. An operation is counted even then, so
 * that it has the same number on all ranks whenever their recording began. */
event_ref operation_begin(struct communicator *communicator, struct operation operation,
			  event_ref group_start);
event_ref group_begin(const char *name);
event_ref group_begin_end(const char *name);

/* The start of this thread's outermost open group, or 0. */
event_ref group_current(void);
