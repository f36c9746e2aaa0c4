/* What the generated wrappers are made of. */
#pragma once

#include "collectors/core/writer.h"
#include "mpi/meanings.h"

#define ENTRY __attribute__((visibility("default")))
/* The calls that programs make by the million have their usual case inlined whole, which folds
 * away their form and most of `struct call`. What is OUT_OF_LINE stays out. */
#define HOT_ENTRY ENTRY __attribute__((flatten))
/* One body serves both names. */
#define WRAPPER static __attribute__((noinline))

/* By call, and by whether it has the PMPI_ name. */
extern _Atomic function call_traced_routes[CALL_COUNT][2];

bool call_enter_slowly(struct call *call, enum call_id id, word origin);

static inline void call_admit(struct call *call, enum call_id id, bool was_inside)
{
	call->info = &call_infos[id];
	call->event = 0;
	call->site = NULL;
	call->comm = NULL;
	call->operation.kind = REQUEST_OTHER;
	call->was_inside = was_inside;
	call_thread.is_inside = true;
}

/* Admits the usual call: not the first of its name, nor within another. */
WRITER_INLINE bool call_enter_quickly(struct call *call, enum call_id id, word origin)
{
	bool is_pmpi = origin & ORIGIN_PMPI;

	/* Pairs with the release in call_enter_slowly(): `mpi` is complete. */
	call->next = atomic_load_explicit(&call_traced_routes[id][is_pmpi], memory_order_acquire);
	if (unlikely(!call->next ||
		     call_thread.is_inside | call_thread.is_in_binding | mpi.wants_sites))
		return false;
	call_admit(call, id, false);
	return true;
}

/* Sets `next`. Returns false if the call is only to be passed on. */
WRITER_INLINE bool call_enter(struct call *call, enum call_id id, word origin)
{
	return call_enter_quickly(call, id, origin) || call_enter_slowly(call, id, origin);
}

int call_leave(struct call *call);

void call_from_fortran(const char *name, enum call_id id, const void *caller, const word *words);

/* Fourteen words hold the arguments, error code and string lengths of any such call. Those that
 * the caller did not pass are read from its frame, and never used. */
#define FORTRAN_ENTRY(name, id)                                                                    \
	ENTRY void name(word a, word b, word c, word d, word e, word f, word g, word h, word i,    \
			word j, word k, word l, word m, word n)                                    \
	{                                                                                          \
		call_from_fortran(#name, id, __builtin_return_address(0),                          \
				  (word[]){a, b, c, d, e, f, g, h, i, j, k, l, m, n});             \
	}
