/* What each MPI call and each kernel of NCCL's needed from other ranks before it could end: the
 * edges of the run's graph. The view `_needs` in views.sql says the same in SQL. */
#pragma once

#include "model/stuck_transfers.h"

enum need_kind {
	NEED_SEND,    /* `other` is the call that sent a message */
	NEED_RECEIVE, /* the call that posted the receive for one that is not small, or did so late
		       */
	NEED_MEETING, /* a meeting of which the call is an ordinary member */
	NEED_AS_ROOT, /* the same, as the root */
};

struct need {
	uint32_t other;
	uint32_t next : 30;
	uint32_t kind : 2;
	float bytes; /* of the message, or of the larger of the member's buffers */
};

/* One instance of a collective operation; MPI_Finalize counts as one. Members are the calls that
 * began it, as far as they were recorded. All that kernels need are meetings of kernels. */
struct meeting {
	uint32_t first_member; /* the next meeting's ends them */
	uint32_t last;	       /* to arrive */
	uint32_t root : 31;
	uint32_t is_message : 1; /* between two kernels, of which the root sends */
};

/* A call that outlasted its window, and whose partner had not come when its own window closed. */
struct cut_need {
	uint32_t event;
	uint32_t late_thread;
	int64_t late_start; /* when that window closed */
	enum need_kind kind;
};

struct needs {
	struct spill *spill;
	struct event *events; /* the model's: `first_need` is where an event's list begins */
	struct need *list;
	size_t count;
	size_t capacity;
	struct meeting *meetings;
	size_t meeting_count;
	uint32_t *members;
	stuck_transfer_list stuck;
	VECTOR(struct cut_need) cut; /* by event */
	int64_t eager_bytes;	     /* the largest send that ended before its receive was posted */
};

/* The list is in order of messages, so the needs of a thread's next calls lie a little further on
 * in a few places. The processor does not see that by itself. */
static inline const struct need *needs_at(const struct needs *needs, uint32_t index)
{
	__builtin_prefetch(&needs->list[least((int64_t)index + 16, (int64_t)needs->count)]);
	return &needs->list[index];
}

#define needs_for_each(need, needs, event)                                                         \
	for (const struct need *(need) = needs_at(needs, (needs)->events[event].first_need);       \
	     (need) != (needs)->list; (need) = needs_at(needs, (need)->next))

int needs_load(struct needs *needs, struct model *model, const struct reading *reading);
void needs_free(struct needs *needs);

/* Whether `other` began in time to have held up `event`, as far as the clocks can tell. */
static inline bool can_have_held(const struct model *model, uint32_t event, uint32_t other)
{
	return other && model->events[other].start - model->events[event].end <=
				model_clock_error_ns(model, event, other);
}
