/* Explicit tasks. The runtime copies a task's data and even writes into it, so the data stays as it
 * is. Instead each task function gets a stand-in of its own, from a fixed stock. */
#include "collectors/openmp/gomp.h"
#include "common/hash.h"

#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n)                                                                             \
	TIMES_8(X, n##0)                                                                           \
	TIMES_8(X, n##1)                                                                           \
	TIMES_8(X, n##2)                                                                           \
	TIMES_8(X, n##3) TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
/* In octal. The static analyzer would spend minutes on so many copies of one function. */
#ifdef __clang_analyzer__
#define EACH_SLOT(X) TIMES_8(X, 000)
#else
#define EACH_SLOT(X)                                                                               \
	TIMES_64(X, 00)                                                                            \
	TIMES_64(X, 01)                                                                            \
	TIMES_64(X, 02)                                                                            \
	TIMES_64(X, 03) TIMES_64(X, 04) TIMES_64(X, 05) TIMES_64(X, 06) TIMES_64(X, 07)
#endif

enum {
	SLOTS = 512,
};

static task_body *_Atomic bodies[SLOTS];

__attribute__((noinline)) static void run_task(void *data, int slot)
{
	task_body *body = bodies[slot];
	event_ref event = record_openmp_task(NAME_TASK);

	body(data);
	event_end(event);
}

#define DEFINE_STAND_IN(slot)                                                                      \
	static void run_task_##slot(void *data)                                                    \
	{                                                                                          \
		run_task(data, slot);                                                              \
	}
#define NAME_STAND_IN(slot) run_task_##slot,

EACH_SLOT(DEFINE_STAND_IN)

task_body *task_stand_in(task_body *body)
{
	static task_body *const stand_ins[SLOTS] = {EACH_SLOT(NAME_STAND_IN)};
	static atomic_flag noted = ATOMIC_FLAG_INIT;
	uint64_t first = hash_word(0, (uintptr_t)body);

	for (uint64_t slot = first; slot != first + SLOTS; slot++) {
		task_body *held = bodies[slot % SLOTS];

		if (held == body ||
		    (!held && (atomic_compare_exchange_strong(&bodies[slot % SLOTS], &held, body) ||
			       held == body)))
			return stand_ins[slot % SLOTS];
	}
	if (!atomic_flag_test_and_set(&noted))
		trace_core_note(
			SEVERITY_WARNING, "openmp-tasks-lost", RECORD_NULL,
			"the program has more than %d task constructs; the tasks of the later ones are not recorded",
			SLOTS);
	return body;
}
