/* perf gives the pids of the sampler's namespace, and a process in a container records its own. */
#pragma once

#include <stdint.h>

/* For each new process and thread. */
void pids_add(uint32_t pid, uint32_t tid, int64_t host_ns);

/* The id that a thread has for itself. */
uint32_t pids_own_tid(uint32_t tid);

/* Tells the recorder of the processes that have another pid for themselves. */
void pids_flush(void);
