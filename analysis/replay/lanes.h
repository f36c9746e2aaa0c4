/* The lines of execution that a replay runs, and the steps of each.
 *
 * A lane is a thread, or a process that recorded no events. Its time is a row of stretches of work,
 * each closed by a step: a call that ties it to another lane or to the GPU. A process has one
 * leading lane. No record says how its other threads are tied to that one, so those that only drive
 * the GPU are taken to keep pace with it, and their calls become its steps.
 */
#pragma once

#include "model/needs.h"

/* What an event is to a replay. */
enum step_kind {
	STEP_NONE,
	STEP_OWN_TIME,	  /* an MPI call that waits for nobody */
	STEP_VAIN_POLL,	  /* it and the time until the next step are that step's waiting */
	STEP_LAUNCH,	  /* only its start counts; its length is work */
	STEP_DEVICE_WAIT, /* see streams.h */
	STEP_TRANSFER,	  /* an MPI call that waits; this is the first of transfers.h's classes */
};

struct lane {
	struct thread thread; /* with the lane's own events, and `active` as it is replayed */
	struct span before;   /* MPI_Init; empty without one */
	struct span after;    /* MPI_Finalize */
	uint32_t launch; /* if its end counts for the run's: from 1, alike for lanes that overlap */
	bool owns_order;
};

struct lanes {
	const struct model *model;
	VECTOR(struct lane) list; /* a thread's has its index */
	uint32_t *of_thread;	  /* the lane that has its steps */
	uint32_t launch_count;
	uint16_t *steps; /* by event; NULL while every MPI call is a step, and nothing else is */
};

/* A lane for each thread, as it is. */
void lanes_begin(struct lanes *lanes, const struct model *model);

/* Chooses the leading lanes, and makes room for `steps`. */
void lanes_lead(struct lanes *lanes);

/* Once `steps` has the GPU's: gives those of the other threads to the leading lanes. */
void lanes_join(struct lanes *lanes);

void lanes_free(struct lanes *lanes);

/* What can change in a replay has a slot: each piece of GPU work and each stretch before a step has
 * that event's, and each lane has these. */
enum lane_slot {
	SLOT_BEFORE,
	SLOT_LAST,
	SLOT_AFTER,
	LANE_SLOTS,
};

static inline size_t lanes_slot(const struct lanes *lanes, size_t lane, enum lane_slot slot)
{
	return lanes->model->event_count + LANE_SLOTS * lane + slot;
}

static inline const struct rank *lanes_rank(const struct lanes *lanes, size_t lane)
{
	return &lanes->model->ranks.items[lanes->list.items[lane].thread.rank];
}

/* A place in a lane. */
struct walk {
	uint32_t lane;
	bool is_polling;
	size_t position;
	int64_t time; /* where the last step ended */
};

struct stretch {
	struct span work;
	size_t slot;
	uint32_t step;	  /* 0 after the last one */
	int64_t step_end; /* all three times lie within the lane's active span */
};

static inline struct walk walk_begin(const struct lanes *lanes, uint32_t lane)
{
	return (struct walk){.lane = lane, .time = lanes->list.items[lane].thread.active.start};
}

static inline enum step_kind lanes_step(const struct lanes *lanes, uint32_t event)
{
	return lanes->steps ? lanes->steps[event] : model_is_mpi(lanes->model, event);
}

/* Gives the next stretch, until walk_pass() is called. Returns false after the last. */
static inline bool walk_look(const struct lanes *lanes, struct walk *walk, struct stretch *stretch)
{
	const struct thread *thread = &lanes->list.items[walk->lane].thread;
	int64_t end = thread->active.end;

	for (; walk->position < thread->event_count; walk->position++) {
		uint32_t index = thread_event(thread, walk->position);
		enum step_kind kind = lanes_step(lanes, index);

		if (kind == STEP_NONE)
			continue;

		const struct event *event = &lanes->model->events[index];
		int64_t start = least(most(event->start, walk->time), end);

		*stretch = (struct stretch){
			{walk->is_polling ? start : walk->time, start},
			index,
			index,
			kind == STEP_LAUNCH ? start : least(most(event->end, start), end)};
		return true;
	}
	*stretch = (struct stretch){
		{walk->time, end}, lanes_slot(lanes, walk->lane, SLOT_LAST), 0, end};
	return walk->position == thread->event_count;
}

static inline void walk_pass(const struct lanes *lanes, struct walk *walk,
			     const struct stretch *stretch)
{
	walk->position++;
	walk->time = stretch->step_end;
	walk->is_polling = lanes_step(lanes, stretch->step) == STEP_VAIN_POLL;
}

/* Goes through the stretches of a lane's active span. */
#define stretch_for_each(each, lanes, lane)                                                        \
	for (struct {                                                                              \
		     struct walk walk;                                                             \
		     struct stretch stretch;                                                       \
	     } at_ = {.walk = walk_begin(lanes, lane)};                                            \
	     walk_look(lanes, &at_.walk, &at_.stretch); walk_pass(lanes, &at_.walk, &at_.stretch)) \
		for (const struct stretch *(each) = &at_.stretch; each; (each) = NULL)

typedef void stretch_visitor(void *state, uint32_t lane, const struct stretch *stretch);

/* Visits those in order, with the ones before MPI_Init and after MPI_Finalize. */
void lanes_visit(const struct lanes *lanes, uint32_t lane, stretch_visitor *visit, void *state);
