/* A model's events in memory, in the form that the analyses walk: 28 bytes each. They are known by
 * their index, in the order of their ids; event 0 is an empty one, and means none. */
#pragma once

#include "model/model.h"
#include "model/spill.h"

/* A loop of polls in vain is one event. If they came close together, the call that ends the loop
 * has taken over its time; if not, that time was mostly the program's own, and it has none. */
struct event {
	int64_t start;
	int64_t end; /* model_event_end(), if none was seen */
	uint32_t thread;
	uint32_t name : 31; /* the shown one */
	uint32_t is_open : 1;
	uint32_t first_need; /* needs.c's; kept here so that a walk touches fewer pages */
} __attribute__((packed, aligned(4)));

/* A kernel, copy, memset or graph. */
struct gpu_work {
	uint32_t event;
	uint32_t launch;
	uint32_t range;
	uint32_t gpu; /* the same for all processes that share it */
	int32_t device;
	int32_t stream;
};

/* Events with consecutive ids. */
struct id_run {
	int64_t first_id;
	uint32_t first_event;
};

/* As model_load(), with the events. */
int model_load_with_events(struct model *model, const struct reading *reading);

/* As model_scan(), from memory. */
void model_visit_events(const struct model *model, event_visitor *visit, void *state);

uint32_t model_event(const struct model *model, int64_t event_id);
/* RECORD_NULL for none. */
int64_t model_event_id(const struct model *model, uint32_t event);

/* How many of the thread's events start before `time`. */
size_t model_events_before(const struct model *model, uint32_t thread, int64_t time);

/* These give a place in `gpu_work`, counted from 1, or 0 for none. */

/* The process's work that ended last by `time`. */
size_t model_latest_work(const struct model *model, int64_t process_id, int64_t time);
size_t model_work_of(const struct model *model, uint32_t event);

/* A bound on the error of the difference between two events' times. */
int64_t model_clock_error_ns(const struct model *model, uint32_t one, uint32_t other);
/* The same for times in two threads. */
int64_t model_thread_clock_error_ns(const struct model *model, uint32_t one, uint32_t other);

static inline uint32_t thread_event(const struct thread *thread, size_t position)
{
	return thread->order ? thread->order[position] : thread->first_event + (uint32_t)position;
}

static inline struct name model_name(const struct model *model, uint32_t event)
{
	return names_fetch(model->names, model->events[event].name);
}

static inline enum role model_role(const struct model *model, uint32_t event)
{
	return model->names->roles[model->events[event].name];
}

static inline enum role_family model_family(const struct model *model, uint32_t event)
{
	return role_family(model_role(model, event));
}

static inline bool model_is_mpi(const struct model *model, uint32_t event)
{
	return model_family(model, event) == FAMILY_COMMUNICATION;
}

static inline const struct thread *model_thread(const struct model *model, uint32_t event)
{
	return &model->threads.items[model->events[event].thread];
}
