/* What the generated wrappers are made of. */
#pragma once

#include "collectors/core/writer.h"
#include "collectors/sites/call_paths.h"
#include "mpi/meanings.h"
#include "mpi/missed.h"
#include "mpi/route.h"

#define ENTRY static
/* The calls that programs make by the million have their usual case inlined whole, which folds
 * away their form and most of `struct call`. What is OUT_OF_LINE stays out. */
#define HOT_ENTRY ENTRY __attribute__((flatten))
/* One body serves all routes. */
#define WRAPPER static __attribute__((noinline))

bool call_enter_slowly(struct call *call, enum call_id id, word origin);

static inline void call_admit(struct call *call, enum call_id id, struct frame *outer)
{
	call->info = &call_infos[id];
	call->event = 0;
	call->site = NULL;
	call->comm = NULL;
	call->operation.kind = REQUEST_OTHER;
	call->outer = outer;
}

/* Admits the usual call: not the first of its name, nor within another. */
WRITER_INLINE bool call_enter_quickly(struct call *call, enum call_id id, int route)
{
	/* Pairs with the release in route_is_traced(): `mpi` is complete. */
	call->next = atomic_load_explicit(&quick_routes[id][route], memory_order_acquire);
	if (unlikely(!call->next || (word)call_thread.innermost | (word)call_thread.binding))
		return false;
	call_admit(call, id, NULL);
	return true;
}

/* Sets `next`. Returns false if the call is only to be passed on. */
WRITER_INLINE bool call_enter(struct call *call, enum call_id id, word origin)
{
	return call_enter_quickly(call, id, (int)(origin >> ORIGIN_ROUTE_SHIFT)) ||
	       call_enter_slowly(call, id, origin);
}

int call_leave(struct call *call);

void frame_abandon(const struct frame *frame);
/* Abandons this thread's calls whose frames lie between these addresses. */
void calls_abandon_between(word low, word high);

static inline void call_unwind(struct frame *const *running)
{
	if (*running)
		frame_abandon(*running);
}

/* Makes the real call. The compiler keeps the cleanup only on the path of an exception. */
#define CALL_NEXT(call, to_abandon, ...)                                                           \
	struct frame frame = {(call).outer, (call).event, (to_abandon)};                           \
	__attribute__((cleanup(call_unwind))) struct frame *running = &frame;                      \
                                                                                                   \
	path_begin_call((call).event, PATH_PLACE(__builtin_return_address(0)));                    \
	call_thread.innermost = &frame;                                                            \
	(call).result = (int)(call).next(__VA_ARGS__);                                             \
	call_thread.innermost = (call).outer;                                                      \
	running = NULL;                                                                            \
	call_catch_up(&(call))

void call_from_fortran(function next, enum call_id id, const void *caller, const word *words);

/* Fourteen words hold the arguments, error code and string lengths of any such call. Those that
 * the caller did not pass are read from its frame, and never used. */
#define FORTRAN_ENTRY(copy, name, index, id)                                                       \
	ENTRY void name##_##copy(word a, word b, word c, word d, word e, word f, word g, word h,   \
				 word i, word j, word k, word l, word m, word n)                   \
	{                                                                                          \
		call_from_fortran(fortran_targets[copy][index], id, __builtin_return_address(0),   \
				  (word[]){a, b, c, d, e, f, g, h, i, j, k, l, m, n});             \
	}
