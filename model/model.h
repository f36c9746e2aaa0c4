/* A report's events in memory, in the form that the analyses walk: 28 bytes an event.
 *
 * Events, names, threads and ranks are known by their index in the arrays here. Index 0 is an empty
 * one and means none, so that what a damaged file refers to in vain does no harm.
 */
#pragma once

#include <stdbool.h>

#include "base/spans.h"
#include "model/reading.h"
#include "model/spill.h"
#include "report/store/database.h"

enum name_class {
	NAME_OTHER,
	NAME_RANGE,
	NAME_CUDA,
	NAME_CUDA_WAIT,	  /* a call that can block until GPU work ends */
	NAME_THREAD_WAIT, /* one that another thread ends */
	NAME_GPU,
	/* The rest are MPI's. */
	NAME_MPI,
	NAME_MPI_INIT,
	NAME_MPI_FINALIZE,
	NAME_MPI_FROM_ROOT, /* a broadcast or scatter */
};

struct name {
	char *source;
	char *text;
	enum name_class class;
	bool awaits_input; /* poll() and its kin */
};

struct event {
	int64_t start;
	int64_t end; /* its process's, if none was seen */
	uint32_t thread;
	uint32_t name : 31;
	uint32_t is_open : 1;
	uint32_t first_need; /* needs.c's; kept here so that a walk touches fewer pages */
} __attribute__((packed, aligned(4)));

struct thread {
	int64_t process_id;
	int64_t tid;
	uint32_t rank;
	struct span life; /* of its process, as far as that was recorded */
	/* From MPI_Init to MPI_Finalize or an MPI call that never ended; failing those, from its
	 * first event to its last, or to a sudden end. */
	struct span active;
	int64_t work_end;  /* the start of that endless call, or else the end of `life` */
	uint32_t finalize; /* its MPI_Finalize */
	bool ends_suddenly;
	bool was_stopped; /* recording ended before the process did */
	/* It mostly sat in poll() or the like, as the helpers that MPI and CUDA start do. */
	bool is_standing_by;
	int64_t clock_domain;
	int64_t clock_error_ns;
	/* Its events on the host, by start, are those from `first_event` on, unless it has `order`.
	 */
	uint32_t first_event;
	uint32_t *order;
	bool needs_order;
	size_t event_count;
	size_t mpi_count;
	VECTOR(struct span) stalls;
};

struct rank {
	int64_t step;
	int64_t number;
	char *program;	      /* of the main thread */
	uint32_t main_thread; /* the one with the most MPI calls, or else events */
};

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

struct model {
	sqlite3 *db;
	struct spill *spill; /* for every array that grows with the events */
	struct event *events;
	size_t event_count;
	VECTOR(struct name) names;
	VECTOR(struct thread) threads;
	VECTOR(struct rank) ranks;	  /* by step and number */
	VECTOR(struct gpu_work) gpu_work; /* by process and end */
	VECTOR(struct id_run) id_runs;
	uint32_t *thread_order; /* holds the threads' `order` */
};

int model_load(struct model *model, const struct reading *reading);
void model_free(struct model *model);

uint32_t model_event(const struct model *model, int64_t event_id);
/* RECORD_NULL for none. */
int64_t model_event_id(const struct model *model, uint32_t event);
uint32_t model_rank(const struct model *model, int64_t step, int64_t number);

/* How many of the thread's events start before `time`. */
size_t model_events_before(const struct model *model, uint32_t thread, int64_t time);

/* A bound on the error of the difference between two events' times. */
int64_t model_clock_error_ns(const struct model *model, uint32_t one, uint32_t other);

static inline uint32_t thread_event(const struct thread *thread, size_t position)
{
	return thread->order ? thread->order[position] : thread->first_event + (uint32_t)position;
}

static inline const struct name *model_name(const struct model *model, uint32_t event)
{
	return &model->names.items[model->events[event].name];
}

static inline const struct thread *model_thread(const struct model *model, uint32_t event)
{
	return &model->threads.items[model->events[event].thread];
}

static inline bool model_is_mpi(const struct model *model, uint32_t event)
{
	return model_name(model, event)->class >= NAME_MPI;
}

static inline bool model_same_process(const struct model *model, uint32_t thread, uint32_t other)
{
	return other < model->threads.count &&
	       model->threads.items[other].process_id == model->threads.items[thread].process_id;
}

/* A process's threads are next to each other, and its initial one is the first. */
static inline uint32_t model_first_thread(const struct model *model, uint32_t thread)
{
	while (thread > 1 && model_same_process(model, thread, thread - 1))
		thread--;
	return thread;
}
