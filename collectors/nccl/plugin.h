/* The collector as NCCL's profiler plug-in, in version 5 of that interface (NCCL 2.28 and later).
 * It sees what the wrappers cannot: an NCCL that is linked statically, the launches that NCCL's own
 * thread makes for a non-blocking communicator, and the algorithms. */
#pragma once

#include "collectors/core/collector.h"

extern const struct profiler plugin;

/* Says that this process's communicators are made through the wrappers. */
void plugin_note_wrappers(void);

/* Makes NCCL find the plug-in when it next looks for one. Call it before a communicator is made. */
EXPORTED void trace_nccl_offer_plugin(void);

/* What NCCL is to get for `ncclProfiler_vVERSION`; may be NULL. */
EXPORTED const void *trace_nccl_profiler(int version);
