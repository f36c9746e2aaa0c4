/* Kokkos calls these on the program's own thread, around each kernel, region, copy and fence. */
#include <stdio.h>

#include "collectors/core/labels.h"
#include "collectors/kokkos/entry.h"
#include "record_writers.h"

enum {
	MAX_DEPTH = 128,
};

static FAST_THREAD_LOCAL event_ref pushed[MAX_DEPTH];
static FAST_THREAD_LOCAL size_t depth;
static _Atomic bool may_add_fences = true;

void trace_kokkos_fences_are_off(void)
{
	may_add_fences = false;
}

event_ref trace_kokkos_begin(enum kokkos_shape shape, const char *label)
{
	if (unlikely(may_add_fences) && atomic_exchange(&may_add_fences, false))
		trace_core_note(SEVERITY_WARNING, "kokkos-fences", RECORD_NULL,
				"this Kokkos is older than 3.4, and fences around each kernel for "
				"any tool, so the GPU's work overlaps less than it would untraced");
	if (shape == KOKKOS_FENCE)
		return record_kokkos_fence(TEXT(label));

	event_ref event = shape == KOKKOS_FOR	   ? record_kokkos_for(TEXT(label))
			  : shape == KOKKOS_REDUCE ? record_kokkos_reduce(TEXT(label))
						   : record_kokkos_scan(TEXT(label));

	trace_core_label_add(event);
	return event;
}

void trace_kokkos_end(event_ref event)
{
	event_end(event);
	trace_core_label_remove(event);
}

static void push(event_ref event)
{
	static atomic_flag noted = ATOMIC_FLAG_INIT;

	if (depth < MAX_DEPTH) {
		pushed[depth] = event;
		trace_core_label_add(event);
	} else if (!atomic_flag_test_and_set(&noted)) {
		trace_core_note(SEVERITY_WARNING, "kokkos-ends-lost", RECORD_NULL,
				"Kokkos regions nested more than %d deep have no end", MAX_DEPTH);
	}
	depth++;
}

void trace_kokkos_push_region(const char *label)
{
	push(record_kokkos_region(TEXT(label)));
}

void trace_kokkos_push_copy(const struct kokkos_space *to_space, const char *to,
			    const struct kokkos_space *from_space, const char *from, uint64_t bytes)
{
	char name[1024];

	snprintf(name, sizeof(name), "%.400s (%.64s) to %.400s (%.64s)", from, from_space->name, to,
		 to_space->name);
	push(record_kokkos_copy(TEXT(name), (struct record_kokkos_copy){(int64_t)bytes}));
}

void trace_kokkos_pop(void)
{
	if (depth && --depth < MAX_DEPTH)
		trace_kokkos_end(pushed[depth]);
}
