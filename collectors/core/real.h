/* Finds the function that a wrapper stands in for. */
#pragma once

#include "collectors/core/collector.h"

/* The first definition outside the collectors, or NULL. Unlike RTLD_NEXT, it also sees a library
 * that came in with a plug-in, as under Python. That library then stays loaded. */
EXPORTED void *trace_core_find_real(const char *name);

/* The same, looked up once for each place where it stands. `function` must be declared. */
#define REAL(function)                                                                             \
	({                                                                                         \
		static void *_Atomic real;                                                         \
                                                                                                   \
		if (unlikely(!real))                                                               \
			real = trace_core_find_real(#function);                                    \
		(__typeof__(function) *)real;                                                      \
	})
