/* A run as every reader sees it: its ranks, their processes and threads, when those were recorded,
 * and what its names mean. events.h can add the events themselves.
 *
 * Ranks, processes and threads are known by their index in the arrays here. Index 0 is an empty one
 * and means none, so that what a damaged file refers to in vain does no harm.
 */
#pragma once

#include <string.h>

#include "base/spans.h"
#include "common/polls.h"
#include "model/names.h"
#include "model/reading.h"

struct rank {
	int64_t step;
	int64_t number;
	span_set recorded; /* when any of its processes was */
	span_set summed;   /* the same for the totals of --summary */
	struct span life;
	/* Known once the events are counted. It goes by its MPI program, or else by the one that
	 * did most, and not by a shell around that. */
	uint32_t main_process;
	uint32_t main_thread; /* 0 if it has no thread */
	const char *program;
	/* Known once the events are loaded. It is a script or an agent, such as torchrun, and lasts
	 * as long as the job that it starts. */
	bool only_starts_job;
};

struct process {
	int64_t id;
	int64_t pid;
	uint32_t rank;
	uint32_t first_thread; /* its initial one, if that recorded; the others follow */
	uint32_t main_thread;  /* known once the events are counted; 0 if it has no thread */
	char *program;
	char *host;
	struct span life; /* to the last that is known of it */
	span_set recorded;
	int64_t delay_end;  /* when its task's window first opened; RECORD_NULL if not known */
	bool has_world;	    /* it initialised MPI */
	bool ends_suddenly; /* it was killed, or its log is cut short */
	bool was_stopped;   /* recording ended before it did */
	int64_t clock_domain;
	int64_t clock_error_ns;

	/* With --summary: see totals.h. `recorded` is only the time in which events were kept. */
	bool is_summed;
	span_set summed;
	struct span summed_active; /* from the end of MPI_Init to the start of MPI_Finalize */
};

/* Whether its events were kept for only a part of its life. */
static inline bool process_has_window(const struct process *process)
{
	return process->was_stopped ||
	       span_set_ns(&process->recorded, ALL_TIME) < span_ns(process->life);
}

struct thread {
	int64_t id;
	int64_t tid;
	int64_t process_id;
	uint32_t process;
	uint32_t rank;
	/* As the counts below, but of its totals. */
	size_t summed_mpi_count;
	size_t summed_own_count;

	/* Known once the events are counted. */
	size_t event_count; /* on the host */
	size_t mpi_count;
	size_t own_count;	 /* the events that are not the system's, with the GPU work that it
				    launched */
	int64_t first_own_start; /* of those */

	/* The rest is events.h's. */
	struct span life; /* its process's, from the first time that was recorded */
	struct span seen; /* from its first event to its last */
	/* Its process's recorded time, less what comes before the end of MPI_Init and after the
	 * start of MPI_Finalize. */
	struct span active;
	int64_t work_end; /* the start of an MPI call that never ended, or else the end of `life` */
	int64_t sparse_polls_ns; /* in loops of MPI polls that are far apart, and so no events' time
				  */
	uint32_t finalize;	 /* its MPI_Finalize */
	bool mostly_awaits_input;
	/* Its events on the host, by start, are those from `first_event` on, unless it has `order`.
	 */
	bool needs_order;
	uint32_t first_event;
	uint32_t *order;
	span_set stalls;
};

typedef VECTOR(uint32_t) index_list;

struct model {
	sqlite3 *db;
	struct names *names;
	VECTOR(struct rank) ranks;	  /* by step and number */
	VECTOR(struct process) processes; /* by rank */
	VECTOR(struct thread) threads;	  /* by process */
	index_list process_indexes;	  /* by id */
	index_list thread_indexes;
	sqlite3_stmt *later_events;
	bool has_totals;

	/* The rest is events.h's. */
	struct spill *spill; /* for every array that grows with the events */
	struct event *events;
	size_t event_count;
	VECTOR(struct gpu_work) gpu_work; /* by process and end */
	VECTOR(struct id_run) id_runs;
	uint32_t *thread_order; /* holds the threads' `order` */
};

/* Reads no events. `db` is from model/open.h. Call model_free() even if it fails. */
int model_load(struct model *model, sqlite3 *db);
void model_free(struct model *model);

/* An event as it counts. */
struct scanned_event {
	int64_t id;
	uint32_t thread;
	uint32_t name;
	enum role role;
	bool is_open;	  /* no end was seen */
	int64_t calls;	  /* more than 1 in a loop of polls */
	struct span span; /* that of an open one is as model_event_end() says */
};

/* The part of an event's time that is its own: none, for polls with work between them. */
static inline struct span scanned_own_span(const struct scanned_event *event)
{
	bool is_sparse = polls_are_sparse(span_ns(event->span), event->calls);

	return (struct span){event->span.start, is_sparse ? event->span.start : event->span.end};
}

/* From the values of EVENT_COLUMNS; false for a damaged row. For an open event it runs a query. */
bool model_event_of_row(const struct model *model, const int64_t *values,
			struct scanned_event *event);

typedef void event_visitor(void *state, const struct scanned_event *event);

/* Visits all events in the order of their ids, and counts them. `reading` and `visit` may be NULL.
 */
int model_scan(struct model *model, const struct reading *reading, event_visitor *visit,
	       void *state);

/* Visits again those with the ids `first` to `last`, in that order or by their starts. */
int model_rescan(const struct model *model, int64_t first, int64_t last, bool by_start,
		 event_visitor *visit, void *state);

/* Until when an event without an end counts: to the last that is known of its process. But an MPI
 * or CUDA call that others of its thread follow has only lost its end, and counts until the next.
 */
int64_t model_event_end(const struct model *model, int64_t event_id, uint32_t thread, uint32_t name,
			int64_t start);

/* When the call began that launched this GPU work; RECORD_NULL if that is not known. */
int64_t model_launch_start(sqlite3_stmt **kept, sqlite3 *db, int64_t event_id);

uint32_t model_rank(const struct model *model, int64_t step, int64_t number);

/* The index after the last rank of this one's step. */
static inline uint32_t model_step_end(const struct model *model, uint32_t rank)
{
	const struct rank *rest = &model->ranks.items[rank];

	return rank + (uint32_t)COUNT_LEADING(index, model->ranks.count - rank,
					      rest[index].step == rest->step);
}

static inline uint32_t index_at(const index_list *list, int64_t id)
{
	return (uint64_t)id < list->count ? list->items[id] : 0;
}

static inline uint32_t model_process_index(const struct model *model, int64_t process_id)
{
	return index_at(&model->process_indexes, process_id);
}

static inline uint32_t model_thread_index(const struct model *model, int64_t thread_id)
{
	return index_at(&model->thread_indexes, thread_id);
}

static inline const struct process *model_process_of(const struct model *model, uint32_t thread)
{
	return &model->processes.items[model->threads.items[thread].process];
}

static inline bool model_same_program(const struct model *model, uint32_t rank, uint32_t other)
{
	const struct rank *ranks = model->ranks.items;

	return ranks[rank].step == ranks[other].step &&
	       strcmp(ranks[rank].program, ranks[other].program) == 0;
}

static inline bool model_same_process(const struct model *model, uint32_t thread, uint32_t other)
{
	return other < model->threads.count &&
	       model->threads.items[other].process == model->threads.items[thread].process;
}

/* Whether an event of this role is a thread's idling beside the work: a wait, other than for a file
 * or a lock, in a thread that does nothing but call the system. Such are the helpers that MPI and
 * CUDA start, and a shell around the program. The events must have been counted. */
static inline bool model_is_standby(const struct model *model, uint32_t thread, enum role role)
{
	const struct thread *own = &model->threads.items[thread];

	return role_family(role) == FAMILY_SYSTEM && role != ROLE_IO && role != ROLE_LOCK &&
	       !own->own_count && !own->summed_own_count &&
	       model->ranks.items[own->rank].main_thread != thread;
}
