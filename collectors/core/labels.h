/* The ranges of frameworks, such as Kokkos and PyTorch, that a thread is in. The innermost one
 * names the GPU work that the thread launches. They need not end in order. */
#pragma once

#include "collectors/core/collector.h"

/* Both ignore 0, the event that was not recorded. */
EXPORTED void trace_core_label_add(event_ref range);
EXPORTED void trace_core_label_remove(event_ref range);

/* The latest one that is left, or 0. */
EXPORTED extern FAST_THREAD_LOCAL event_ref trace_core_label;
