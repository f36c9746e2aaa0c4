/* What a replay must do on a lane, as far as that does not depend on the other lanes' clocks. A leg
 * is a stretch of work with the step that closes it.
 *
 * Ranks in lockstep let a lane go only a few steps at a time, and each step needs six of the run's
 * arrays. With thousands of lanes, those places fit neither the processor's caches nor the memory
 * that a spill allows. So a lane's legs are worked out ahead, many at a time.
 */
#pragma once

#include "analysis/replay/changes.h"
#include "analysis/replay/streams.h"

/* What one replay is of. On the ideal network it has no `transfers`, `streams` or `times`. */
struct course {
	const struct lanes *lanes;
	const struct needs *needs;
	const struct changes *changes;
	const struct transfers *transfers;
	const struct streams *streams;
	const struct transfer_time *times;
};

/* A call or kernel that has to begin before another can end, or all the members of a meeting. */
typedef VECTOR(struct partner {
	uint32_t number : 31;
	uint32_t is_meeting : 1;
}) partner_list;

/* Adds those of a call or a kernel to the list. */
void course_add_partners(const struct course *course, uint32_t event, partner_list *partners);

enum leg_kind {
	LEG_LAST,	 /* it has no step */
	LEG_TRANSFER,	 /* also a step that waits for nobody, or takes no time */
	LEG_IDEAL,	 /* a call that ends once its partners have begun, within bounds */
	LEG_DEVICE_WAIT, /* see streams.h */
};

struct leg {
	int64_t work_ns;   /* with all changes */
	int64_t scaled_ns; /* the part of that which `work_scales` are about */
	union {
		struct transfer_time takes;
		struct span bounds;
		int64_t after_device_ns;
	};
	uint32_t step;
	uint32_t partner_count : 30;
	uint32_t kind : 2;
};

/* A lane's next legs. */
struct legs {
	const struct leg *next;
	const struct leg *end;
	const struct partner *next_partner;
	struct walk walk;
	VECTOR(struct leg) list;
	partner_list partners;
};

/* Works out more, once `next` has reached `end`. After the lane's last, it frees them and returns
 * false. */
bool legs_refill(struct legs *legs, const struct course *course);

static inline void legs_pass(struct legs *legs)
{
	if (legs->next->partner_count)
		legs->next_partner += legs->next->partner_count;
	legs->next++;
}
