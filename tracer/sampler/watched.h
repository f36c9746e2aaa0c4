/* The task's traced processes and their threads, as /proc has them. This needs no perf events. */
#pragma once

#include "base/process.h"
#include "common/session.h"
#include "tracer/sampler/remote.h"
#include "tracer/sampler/space.h"

/* What blocked.c keeps of a thread. Looks are counted from the sampler's start. */
struct thread_history {
	int64_t covered_look; /* the last one that its rows stand for; 0 for a new thread */
	int64_t due_look;     /* when it is looked at next, */
	int64_t last_look;    /* on behalf of the looks up to this one */
	int64_t active_look;  /* when it was last found to have run */
	int64_t asleep_look;  /* the latest that found it asleep, or else its first */
	int64_t python_look;  /* when it is due, if it runs and perf is forbidden */
	struct run_times times;

	/* The sleep in which it was last found, if `hash` is not 0. */
	uint64_t hash;
	bool is_whole;
	VECTOR(struct place) places;
	uint64_t seen_ticks;
	int64_t written_ns;
	int64_t unwritten_ns;
};

struct watched_thread {
	pid_t tid;
	pid_t own_tid;	  /* differs in a container */
	int syscall_file; /* these two are -1 if too many are open */
	int schedstat_file;
	bool is_gone;
	struct thread_history history;
};

struct watched_process {
	struct space space;
	int task_folder;
	bool is_foreign;   /* in another pid namespace */
	bool is_hidden;	   /* the kernel does not let us read it */
	bool has_stray_pc; /* reading the mappings again did not explain an address */
	int64_t active_threads;
	VECTOR(struct watched_thread) threads; /* by tid */
};

typedef VECTOR(struct watched_process) process_list;

/* `on_end` gets each thread before it is forgotten. */
void watched_start(const struct session *session,
		   void (*on_end)(struct watched_process *, struct watched_thread *));

/* Adds the processes and threads that have started, and forgets those that have ended. */
process_list *watched_update(void);

void watched_finish(void);

struct whereabouts watched_whereabouts(struct watched_process *process,
				       struct watched_thread *thread);
struct run_times watched_run_times(const struct watched_process *process,
				   const struct watched_thread *thread);

/* False for one that is ending. */
bool watched_has_memory(const struct watched_process *process, const struct watched_thread *thread);

/* Leaves the process alone from now on, and says why. */
void watched_give_up(struct watched_process *process);
