/* GCC's runtime has no tool interface, so its entry points are wrapped.
 * A process can hold several such runtimes: Python's wheels each bring one. */
#pragma once

#include "collectors/openmp/team.h"

typedef long raw; /* an integer or a pointer, as it is passed */

/* All take only integers and pointers, and at most this many. */
#define WORD_TYPES raw, raw, raw, raw, raw, raw, raw, raw, raw, raw, raw
#define LATER_WORDS raw c, raw d, raw e, raw f, raw g, raw h, raw i, raw j, raw k
#define LATER_VALUES c, d, e, f, g, h, i, j, k

typedef raw (*gomp_function)(WORD_TYPES);

/* clang-format off */
#define GOMP_REGIONS(X)                                                                            \
	X(GOMP_parallel)                                                                           \
	X(GOMP_parallel_loop_dynamic)                                                              \
	X(GOMP_parallel_loop_guided)                                                               \
	X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)                                           \
	X(GOMP_parallel_loop_nonmonotonic_dynamic)                                                 \
	X(GOMP_parallel_loop_nonmonotonic_guided)                                                  \
	X(GOMP_parallel_loop_nonmonotonic_runtime)                                                 \
	X(GOMP_parallel_loop_runtime)                                                              \
	X(GOMP_parallel_loop_static)                                                               \
	X(GOMP_parallel_reductions)                                                                \
	X(GOMP_parallel_sections)

#define GOMP_TASKS(X) X(GOMP_task) X(GOMP_taskloop) X(GOMP_taskloop_ull)

#define GOMP_WAITS(X)                                                                              \
	X(GOMP_barrier, NAME_BARRIER)                                                              \
	X(GOMP_barrier_cancel, NAME_BARRIER)                                                       \
	X(GOMP_loop_end, NAME_IMPLICIT_BARRIER)                                                    \
	X(GOMP_loop_end_cancel, NAME_IMPLICIT_BARRIER)                                             \
	X(GOMP_sections_end, NAME_IMPLICIT_BARRIER)                                                \
	X(GOMP_sections_end_cancel, NAME_IMPLICIT_BARRIER)                                         \
	X(GOMP_taskwait, NAME_TASKWAIT)                                                            \
	X(GOMP_taskwait_depend, NAME_TASKWAIT)                                                     \
	X(GOMP_taskgroup_end, NAME_TASKGROUP)

/* The last column says whether the first argument is the lock. */
#define GOMP_LOCKS(X)                                                                              \
	X(GOMP_critical_start, NAME_CRITICAL, false)                                               \
	X(GOMP_critical_name_start, NAME_CRITICAL, true)                                           \
	X(GOMP_ordered_start, NAME_ORDERED, false)                                                 \
	X(omp_set_lock, NAME_LOCK, true)                                                           \
	X(omp_set_lock_, NAME_LOCK, true)                                                          \
	X(omp_set_nest_lock, NAME_LOCK, true)                                                      \
	X(omp_set_nest_lock_, NAME_LOCK, true)
/* clang-format on */

#define GOMP_FUNCTIONS(X) GOMP_REGIONS(X) GOMP_TASKS(X) GOMP_WAITS(X) GOMP_LOCKS(X)

typedef void task_body(void *data);

/* What to give the runtime in place of a task's function, so that its tasks are recorded. */
task_body *task_stand_in(task_body *body);
