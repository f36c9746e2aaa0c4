/* The wrappers of GCC's runtime. */
#include "collectors/openmp/gomp.h"

#include "collectors/core/intercept.h"
#include "collectors/openmp/ompt.h"

#define DECLARE_TARGET(name, ...) gomp_function name;

/* In the order of `names`. */
static struct runtime {
	GOMP_FUNCTIONS(DECLARE_TARGET)
	int (*omp_get_thread_num)(void);
	int (*omp_get_max_threads)(void);
} runtimes[16];

static bool is_recorded(void)
{
	/* Relaxed: every thread gets the same answer. */
	static _Atomic bool is_wanted;

	if (unlikely(!atomic_load_explicit(&is_wanted, memory_order_relaxed)) &&
	    trace_core_wants(SOURCE_OPENMP))
		atomic_store_explicit(&is_wanted, true, memory_order_relaxed);
	return atomic_load_explicit(&is_wanted, memory_order_relaxed);
}

typedef void region_body(void *data);

/* What the runtime is given in place of a region's own data. */
struct region {
	raw reductions; /* GOMP_parallel_reductions reads the data's first word */
	region_body *body;
	void *data;
	const struct runtime *runtime;
	struct team *team;
};

static void run_member(void *context)
{
	const struct region *region = context;
	struct activity *member =
		team_join(region->team, (unsigned)region->runtime->omp_get_thread_num());

	region->body(region->data);
	if (member)
		member->wait = record_openmp_wait(NAME_IMPLICIT_BARRIER);
}

__attribute__((noinline)) static raw run_region(const struct runtime *runtime, gomp_function next,
						region_body *body, void *data, LATER_WORDS)
{
	if (!is_recorded())
		return next((raw)body, (raw)data, LATER_VALUES);

	unsigned threads = (unsigned)c ? (unsigned)c : (unsigned)runtime->omp_get_max_threads();
	struct region region = {
		.reductions = next == runtime->GOMP_parallel_reductions ? *(raw *)data : 0,
		.body = body,
		.data = data,
		.runtime = runtime,
		.team = team_begin(threads, (const char *)body + 1),
	};
	raw result = next((raw)run_member, (raw)&region, LATER_VALUES);

	team_end(region.team);
	return result;
}

static raw call_within(event_ref event, gomp_function next, raw argument)
{
	raw result = next(argument, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

	event_end(event);
	return result;
}

__attribute__((noinline)) static raw run_wait(gomp_function next, raw argument, struct text shown)
{
	return call_within(is_recorded() ? record_openmp_wait(shown) : 0, next, argument);
}

__attribute__((noinline)) static raw run_lock(gomp_function next, raw argument, struct text shown,
					      bool has_address)
{
	struct record_openmp_lock lock = {has_address ? argument : RECORD_NULL};

	return call_within(is_recorded() ? record_openmp_lock(shown, lock) : 0, next, argument);
}

/* Arguments beyond a function's own are read from its caller's frame, and ignored in the end. */
#define REGION(copy, name)                                                                         \
	static raw name##_##copy(region_body *body, void *data, LATER_WORDS)                       \
	{                                                                                          \
		return run_region(&runtimes[copy], runtimes[copy].name, body, data, LATER_VALUES); \
	}
#define TASK(copy, name)                                                                           \
	static raw name##_##copy(task_body *body, raw data, LATER_WORDS)                           \
	{                                                                                          \
		return runtimes[copy].name((raw)(is_recorded() ? task_stand_in(body) : body),      \
					   data, LATER_VALUES);                                    \
	}
#define WAIT(copy, name, shown)                                                                    \
	static raw name##_##copy(raw argument)                                                     \
	{                                                                                          \
		return run_wait(runtimes[copy].name, argument, shown);                             \
	}
#define LOCK(copy, name, shown, has_address)                                                       \
	static raw name##_##copy(raw argument)                                                     \
	{                                                                                          \
		return run_lock(runtimes[copy].name, argument, shown, has_address);                \
	}

#define WRAP_REGION(...) COPIES_16(REGION, __VA_ARGS__)
#define WRAP_TASK(...) COPIES_16(TASK, __VA_ARGS__)
#define WRAP_WAIT(...) COPIES_16(WAIT, __VA_ARGS__)
#define WRAP_LOCK(...) COPIES_16(LOCK, __VA_ARGS__)

GOMP_REGIONS(WRAP_REGION)
GOMP_TASKS(WRAP_TASK)
GOMP_WAITS(WRAP_WAIT)
GOMP_LOCKS(WRAP_LOCK)

#define NAME(name, ...) #name,

static const char *const names[] = {GOMP_FUNCTIONS(NAME) "omp_get_thread_num",
				    "omp_get_max_threads"};

#define TARGET_INDEX(name) (offsetof(struct runtime, name) / sizeof(gomp_function))
#define PLACE_COPY(copy, name) [copy][TARGET_INDEX(name)] = name##_##copy,
#define PLACE(name, ...) COPIES_16(PLACE_COPY, name)

static void *const wrappers[][sizeof(names) / sizeof(*names)] = {GOMP_FUNCTIONS(PLACE)};

/* LLVM's and Intel's runtimes have these names too, but report through OMPT. Stubs that stand in
 * for a runtime have only the locks. */
static int first_copy(const struct object *library)
{
	bool is_gnu = object_defines(library, "GOMP_parallel") &&
		      object_defines(library, "omp_get_thread_num") &&
		      object_defines(library, "omp_get_max_threads") &&
		      !object_defines(library, "__kmpc_fork_call");

	return is_gnu ? 0 : COPY_NONE;
}

static const struct interception gomp = {INTERCEPTION_OF(SOURCE_OPENMP, names, wrappers, runtimes),
					 .first_copy = first_copy};

INTERCEPT(&gomp, &ompt_searches);
