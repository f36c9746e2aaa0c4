/* LLVM's and Intel's runtime, through OpenMP's tool interface. The few parts of <omp-tools.h> that
 * we need are declared here, since GCC has no such header. */
#include "collectors/openmp/ompt.h"

#include <stdlib.h>

#include "collectors/openmp/entry.h"
#include "collectors/openmp/team.h"
#include "common/environment.h"

enum callback {
	ON_PARALLEL_BEGIN = 3,
	ON_PARALLEL_END = 4,
	ON_TASK_CREATE = 5,
	ON_TASK_SCHEDULE = 6,
	ON_IMPLICIT_TASK = 7,
	ON_SYNC_REGION_WAIT = 16,
	ON_MUTEX_ACQUIRE = 26,
	ON_MUTEX_ACQUIRED = 27,
	ON_NEST_LOCK = 28,
};

enum {
	SCOPE_BEGIN = 1,

	SYNC_BARRIER = 1,
	SYNC_EXPLICIT_BARRIER = 3,
	SYNC_TASKWAIT = 5,
	SYNC_TASKGROUP = 6,

	MUTEX_LOCK = 1,
	MUTEX_NEST_LOCK = 3,
	MUTEX_CRITICAL = 5,
	MUTEX_ORDERED = 7,

	TASK_INITIAL = 0x1,
	TASK_EXPLICIT = 0x4,

	TASK_COMPLETE = 1,
	TASK_CANCEL = 3,
	TASK_DETACH = 4,
};

typedef void (*ompt_function)(void);

struct tool {
	int (*initialize)(ompt_function (*lookup)(const char *name), int device, void **data);
	void (*finalize)(void **data);
	void *data;
};

/* A task's data is NULL or its activity. An explicit task has this until it first runs. */
static struct activity not_yet_run;

/* For a task without one, such as the initial task. */
static FAST_THREAD_LOCAL struct activity outside;

static FAST_THREAD_LOCAL struct {
	event_ref event;
	uint64_t start;
} acquiring;

/* Before LLVM 18, omp_test_lock looks like omp_set_lock, and says nothing when it fails. */
static void end_failed_test(void)
{
	if (acquiring.event)
		event_end_at(acquiring.event, acquiring.start);
	acquiring.event = 0;
}

static void on_parallel_begin(void **task, const void *frame, void **region, unsigned most_threads,
			      int flags, const void *site)
{
	(void)task, (void)frame, (void)flags;
	*region = team_begin(most_threads, site);
}

static void on_parallel_end(void **region, void **task, int flags, const void *site)
{
	(void)task, (void)flags, (void)site;
	end_failed_test();
	team_end(*region);
	*region = NULL;
}

static void on_implicit_task(int scope, void **region, void **task, unsigned threads,
			     unsigned number, int flags)
{
	(void)threads;
	if (scope == SCOPE_BEGIN)
		*task = flags & TASK_INITIAL ? NULL : team_join(*region, number);
}

static struct text wait_name(int kind)
{
	if (kind == SYNC_TASKWAIT || kind == SYNC_TASKGROUP)
		return kind == SYNC_TASKWAIT ? NAME_TASKWAIT : NAME_TASKGROUP;
	return kind == SYNC_BARRIER || kind == SYNC_EXPLICIT_BARRIER ? NAME_BARRIER
								     : NAME_IMPLICIT_BARRIER;
}

static void on_wait(int kind, int scope, void **region, void **task, const void *site)
{
	(void)site;
	end_failed_test();
	/* The end of a region's last barrier comes without the region, whose team may be gone. */
	if (!region || !task)
		return;

	bool has_activity = *task && *task != &not_yet_run;
	struct activity *activity = has_activity ? *task : &outside;

	if (scope != SCOPE_BEGIN) {
		event_end(activity->wait);
		activity->wait = 0;
	} else if (has_activity || kind == SYNC_TASKWAIT || kind == SYNC_TASKGROUP) {
		activity->wait = record_openmp_wait(wait_name(kind));
	}
}

static void on_task_create(void **parent, const void *frame, void **task, int flags,
			   int has_dependences, const void *site)
{
	(void)parent, (void)frame, (void)has_dependences, (void)site;
	*task = flags & TASK_EXPLICIT ? &not_yet_run : NULL;
}

static void on_task_schedule(void **prior, int status, void **next)
{
	struct activity *ended =
		status == TASK_COMPLETE || status == TASK_CANCEL || status == TASK_DETACH ? *prior
											  : NULL;

	if (ended && ended != &not_yet_run) {
		event_end(ended->work);
		free(ended);
		*prior = NULL;
	}
	if (next && *next == &not_yet_run) {
		struct activity *started = calloc(1, sizeof(*started));

		if (started)
			started->work = record_openmp_task(NAME_TASK);
		else
			trace_core_count_dropped();
		*next = started;
	}
}

static void on_acquire(int kind, unsigned hint, unsigned implementation, uint64_t address,
		       const void *site)
{
	struct text name = kind == MUTEX_CRITICAL ? NAME_CRITICAL : NAME_LOCK;

	(void)hint, (void)implementation, (void)site;
	end_failed_test();
	if (kind != MUTEX_LOCK && kind != MUTEX_NEST_LOCK && kind != MUTEX_CRITICAL &&
	    kind != MUTEX_ORDERED)
		return;
	acquiring.start = ticks_now();
	acquiring.event = record_openmp_lock_at(kind == MUTEX_ORDERED ? NAME_ORDERED : name,
						(struct record_openmp_lock){(int64_t)address},
						acquiring.start);
}

static void on_acquired(int kind, uint64_t address, const void *site)
{
	(void)kind, (void)address, (void)site;
	event_end(acquiring.event);
	acquiring.event = 0;
}

static int initialize(ompt_function (*lookup)(const char *name), int device, void **data)
{
	int (*set)(enum callback, ompt_function) =
		(int (*)(enum callback, ompt_function))lookup("ompt_set_callback");

	(void)device, (void)data;
	if (!set)
		return 0;
	set(ON_PARALLEL_BEGIN, (ompt_function)on_parallel_begin);
	set(ON_PARALLEL_END, (ompt_function)on_parallel_end);
	set(ON_IMPLICIT_TASK, (ompt_function)on_implicit_task);
	set(ON_SYNC_REGION_WAIT, (ompt_function)on_wait);
	set(ON_TASK_CREATE, (ompt_function)on_task_create);
	set(ON_TASK_SCHEDULE, (ompt_function)on_task_schedule);
	set(ON_MUTEX_ACQUIRE, (ompt_function)on_acquire);
	set(ON_MUTEX_ACQUIRED, (ompt_function)on_acquired);
	set(ON_NEST_LOCK, (ompt_function)on_acquired);
	return 1;
}

static void finalize(void **data)
{
	(void)data;
}

struct tool *trace_openmp_tool(void)
{
	static struct tool tool = {initialize, finalize, NULL};

	return trace_core_wants(SOURCE_OPENMP) ? &tool : NULL;
}

typedef struct tool *start_function(unsigned version, const char *runtime);

/* A runtime has one tool. If the user brought one, that one stays. */
static struct tool *start_tool(start_function *next, unsigned version, const char *runtime)
{
	const char *libraries = getenv("OMP_TOOL_LIBRARIES");
	struct tool *ours = trace_openmp_tool();
	struct tool *other = next(version, runtime);

	if (!ours || other == ours)
		return other;
	if (!other && (!libraries || !*libraries || strstr(libraries, "/" COLLECTOR_PREFIX)))
		return ours;
	trace_core_explain(
		SOURCE_OPENMP, "openmp-other-tool",
		"OpenMP is not recorded: its runtime takes one tool, and the program has another; unset OMP_TOOL_LIBRARIES, or do not link that tool");
	return other;
}

static start_function *targets[16];

#define WRAP(copy, ...)                                                                            \
	static struct tool *wrap_##copy(unsigned version, const char *runtime)                     \
	{                                                                                          \
		return start_tool(targets[copy], version, runtime);                                \
	}
#define WRAPPERS(copy, ...) {wrap_##copy},

COPIES_16(WRAP, )

static const char *const wrapped[] = {"ompt_start_tool"};
static void *const wrappers[][1] = {COPIES_16(WRAPPERS, )};

const struct interception ompt_searches = {
	INTERCEPTION_OF(SOURCE_OPENMP, wrapped, wrappers, targets)};
