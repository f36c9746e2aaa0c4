/* What a source needs of the core, apart from the generated writers in record_writers.h.
 *
 * All of this runs inside the user's program. It keeps errno, is no cancellation point, and does
 * nothing in a process that is not traced.
 */
#pragma once

#include <stdatomic.h>

#include "common/codes.h"
#include "common/session.h"
#include "common/sources.h"
#include "common/ticks.h"
#include "records.h"

/* For intercepted functions, and for the core's own, which all start with trace_core_. */
#define EXPORTED __attribute__((visibility("default")))
/* Only for preloaded libraries: a library loaded later could use up the program's static TLS. */
#define FAST_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* What keeps capture off in one process. */
enum pause_cause {
	PAUSED_OUTSIDE_RANGE = 1 << 0, /* --capture-range; it holds while the task has none open */
	PAUSED_BY_PROGRAM = 1 << 1,    /* MPI_Pcontrol */
};

/* What every event reads. */
struct collector_gate {
	const _Atomic uint32_t *task_paused;
	_Atomic uint32_t process_paused; /* a set of enum pause_cause */
	const _Atomic int32_t *task_open_ranges;
	bool use_counter;
	bool watches_nvtx; /* --capture-range nvtx */
};

EXPORTED extern struct collector_gate trace_core_gate;

static inline uint64_t ticks_now(void)
{
	return ticks_read(trace_core_gate.use_counter);
}

/* session_pause_causes(), out of line. */
EXPORTED uint32_t trace_core_pause_causes(void);

/* Whether new events are recorded. Ends, details, facts and `complete` records are regardless. */
static inline bool capture_is_on(void)
{
	/* Relaxed: the flags guard no data, and a pause may take a moment to be seen. */
	uint32_t task = atomic_load_explicit(trace_core_gate.task_paused, memory_order_relaxed);
	uint32_t own = atomic_load_explicit(&trace_core_gate.process_paused, memory_order_relaxed);

	if (likely(!(task | own)))
		return true;
	if (unlikely(task & PAUSE_WILL_SWITCH))
		task = trace_core_pause_causes();
	return !task && (!own || (own == PAUSED_OUTSIDE_RANGE &&
				  atomic_load_explicit(trace_core_gate.task_open_ranges,
						       memory_order_relaxed) > 0));
}

/* Sets or lifts one cause's pause of this process, for all sources. */
static inline void capture_pause(enum pause_cause cause, bool paused)
{
	if (paused)
		atomic_fetch_or(&trace_core_gate.process_paused, cause);
	else
		atomic_fetch_and(&trace_core_gate.process_paused, ~(uint32_t)cause);
}

/* Whether this process records `source`. It may be asked before the core's constructor ran. */
EXPORTED bool trace_core_wants(enum source source);
EXPORTED bool trace_core_has_option(enum source_option option);
/* Only in a process that records some source. */
EXPORTED const struct settings *trace_core_settings(void);
EXPORTED struct session *trace_core_session(void);
EXPORTED const char *trace_core_session_folder(void);

/* The OpenACC construct or NCCL call that this thread is in, to which its GPU work is tied. */
EXPORTED extern FAST_THREAD_LOCAL event_ref trace_core_operation;

/* How many libraries the process has closed, as of its latest dlopen(). When this changes, an
 * address may have become other code. */
EXPORTED extern _Atomic uint64_t trace_core_unloads;

/* Has `flush` called before an end that runs no exit handlers: _exit, exec or --kill. That may be
 * in a signal handler. There is room for one. */
EXPORTED void trace_core_call_before_end(void (*flush)(void));

/* Records a fact through this thread's ring. */
EXPORTED void trace_core_record(struct fact fact);

/* Hands a fact straight to the recorder, and wakes it. Slow. */
EXPORTED void trace_core_post(struct fact fact);

/* Adds a row to `diagnostics`. `lost` is a count of events, or RECORD_NULL. */
EXPORTED void trace_core_note(enum severity severity, const char *code, int64_t lost,
			      const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Says why `source` records nothing in this process, in place of the stock explanation. */
EXPORTED void trace_core_explain(enum source source, const char *code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The same for a source that the program does use, so it is told even if it was not asked for. */
EXPORTED void trace_core_give_up(enum source source, const char *code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* For a source whose runtime loads the one tool that `variable` names. A value that the user has
 * set is kept, and then this gives the source up. */
EXPORTED void trace_core_check_injection(enum source source, const char *title,
					 const char *variable);

/* States the process's place in MPI_COMM_WORLD. */
EXPORTED void trace_core_set_rank(int rank, int size);

/* Gives every rank's recorder time to write. For a call that makes the launcher kill the job. */
EXPORTED void trace_core_settle(void);

/* To trace a program that the launcher starts on this process's behalf, as a step of its own,
 * start `TRACE_PATH task --spawned RUN_FOLDER -- PROGRAM ARGUMENTS`. Both are NULL in a process
 * that is not traced. */
EXPORTED const char *trace_core_trace_path(void);
EXPORTED const char *trace_core_run_folder(void);
