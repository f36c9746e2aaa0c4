/* Regions, barriers and locks. */
#include "collectors/openmp/gomp.h"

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

	thread_runtime = region->runtime;
	region->body(region->data);
	if (member)
		member->wait = record_openmp_wait(NAME_IMPLICIT_BARRIER);
}

static raw run_region(const struct runtime *runtime, gomp_function next, region_body *body,
		      void *data, LATER_WORDS)
{
	if (!runtime->is_recorded)
		return next((raw)body, (raw)data, LATER_VALUES);

	const struct runtime *outer = thread_runtime;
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
	thread_runtime = outer ? outer : runtime;
	return result;
}

/* Arguments beyond a function's own are read from its caller's frame, and ignored in the end. */
#define WRAP_REGION(name)                                                                          \
	EXPORTED raw name(region_body *body, void *data, LATER_WORDS)                              \
	{                                                                                          \
		const struct runtime *runtime = runtime_for((const void *)body);                   \
                                                                                                   \
		return run_region(runtime, runtime->name, body, data, LATER_VALUES);               \
	}

static raw call_within(event_ref event, gomp_function next, raw argument)
{
	raw result = next(argument, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

	event_end(event);
	return result;
}

#define WRAP_CALL(name, begin)                                                                     \
	EXPORTED raw name(raw argument)                                                            \
	{                                                                                          \
		const struct runtime *runtime = runtime_for(__builtin_return_address(0));          \
                                                                                                   \
		return call_within(runtime->is_recorded ? (begin) : 0, runtime->name, argument);   \
	}
#define WRAP_WAIT(name, shown) WRAP_CALL(name, record_openmp_wait(shown))
#define WRAP_LOCK(name, shown, has_address)                                                        \
	WRAP_CALL(name,                                                                            \
		  record_openmp_lock(shown, (struct record_openmp_lock){                           \
						    (has_address) ? argument : RECORD_NULL}))

GOMP_REGIONS(WRAP_REGION)
GOMP_WAITS(WRAP_WAIT)
GOMP_LOCKS(WRAP_LOCK)
