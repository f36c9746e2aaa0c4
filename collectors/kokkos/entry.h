/* What entry.c passes on to. */
#pragma once

#include "collectors/core/collector.h"

enum kokkos_shape {
	KOKKOS_FOR,
	KOKKOS_REDUCE,
	KOKKOS_SCAN,
	KOKKOS_FENCE,
};

/* Such as "Host" or "Cuda". It may fill the array. */
struct kokkos_space {
	char name[64];
};

EXPORTED void trace_kokkos_fences_are_off(void);

EXPORTED event_ref trace_kokkos_begin(enum kokkos_shape shape, const char *label);
EXPORTED void trace_kokkos_end(event_ref event);

/* Regions and copies have no id, and end in order. */
EXPORTED void trace_kokkos_push_region(const char *label);
EXPORTED void trace_kokkos_push_copy(const struct kokkos_space *to_space, const char *to,
				     const struct kokkos_space *from_space, const char *from,
				     uint64_t bytes);
EXPORTED void trace_kokkos_pop(void);
