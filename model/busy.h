/* How long a rank was in MPI, was in CUDA calls, and kept a GPU at work.
 *
 * It is busy in one of these ways while at least one of its threads, in any of its processes, is:
 * time that several share counts once. Unfinished calls count, polls with work between them do not,
 * and nothing outside its base does. So the time never exceeds the base.
 */
#pragma once

#include "model/model.h"

/* The processes that count together: a rank's, or some of them. */
struct busy_group {
	span_set base; /* the time that shares are of */
	struct busy_sum {
		int64_t ns;
		int64_t until;
		int64_t last_start;
		int64_t first_event; /* 0 without any */
		int64_t last_event;
		bool is_unsorted;
	} sums[BUSY_KINDS];
};

struct busy {
	const struct model *model;
	uint32_t *group_of; /* by process; 0 leaves it out */
	VECTOR(struct busy_group) groups;
};

/* With only the empty group 0. The caller adds groups, and puts processes into them. */
struct busy busy_new(const struct model *model);
/* With a group for each rank, of the same index, whose base is its recorded time. */
struct busy busy_by_rank(const struct model *model);
void busy_free(struct busy *busy);

/* An event_visitor. It must be shown every event, in the order of their ids. */
void busy_count(void *busy, const struct scanned_event *event);

/* Adds a group's time to `*ns`. Where events overlap out of order, as those of two threads do, it
 * reads them again. */
int busy_add_ns(const struct busy *busy, uint32_t group, enum busy_kind kind, int64_t *ns);

/* Visits that time as spans that are in order and do not overlap. It reads the group's events. */
int busy_walk(const struct busy *busy, uint32_t group, enum busy_kind kind,
	      void (*visit)(void *state, struct span span), void *state);

/* The same for a caller who reads the events anyway. `until` starts as ALL_TIME.start. */
struct busy_walker {
	const struct busy *busy;
	uint32_t group;
	enum busy_kind kind;
	int64_t until;
	void (*visit)(void *state, struct span span);
	void *state;
};

/* An event_visitor. It must be shown the group's events of its kind in the order of their starts.
 */
void busy_walk_event(void *walker, const struct scanned_event *event);
