/* What Kokkos looks for in its tool's library. */
#include "collectors/kokkos/entry.h"

/* The first setting says whether Kokkos must fence around each kernel. */
EXPORTED void kokkosp_request_tool_settings(uint32_t count, bool *settings)
{
	if (!count)
		return;
	settings[0] = false;
	trace_kokkos_fences_are_off();
}

#define BEGIN_AND_END(what, shape)                                                                 \
	EXPORTED void kokkosp_begin_##what(const char *label, uint32_t device, uint64_t *id)       \
	{                                                                                          \
		(void)device;                                                                      \
		*id = trace_kokkos_begin(shape, label);                                            \
	}                                                                                          \
	EXPORTED void kokkosp_end_##what(uint64_t id)                                              \
	{                                                                                          \
		trace_kokkos_end(id);                                                              \
	}

BEGIN_AND_END(parallel_for, KOKKOS_FOR)
BEGIN_AND_END(parallel_reduce, KOKKOS_REDUCE)
BEGIN_AND_END(parallel_scan, KOKKOS_SCAN)
BEGIN_AND_END(fence, KOKKOS_FENCE)

EXPORTED void kokkosp_push_profile_region(const char *label)
{
	trace_kokkos_push_region(label);
}

EXPORTED void kokkosp_pop_profile_region(void)
{
	trace_kokkos_pop();
}

EXPORTED void kokkosp_begin_deep_copy(struct kokkos_space to_space, const char *to,
				      const void *to_address, struct kokkos_space from_space,
				      const char *from, const void *from_address, uint64_t bytes)
{
	(void)to_address;
	(void)from_address;
	trace_kokkos_push_copy(&to_space, to, &from_space, from, bytes);
}

EXPORTED void kokkosp_end_deep_copy(void)
{
	trace_kokkos_pop();
}
