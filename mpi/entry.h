/* What the generated wrappers are made of. */
#pragma once

#include "mpi/meanings.h"

#define ENTRY __attribute__((visibility("default")))
/* One body serves both names. */
#define WRAPPER static __attribute__((noinline))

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
