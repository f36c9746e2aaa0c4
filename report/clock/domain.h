/* The names of clock domains, and their short forms, as probes and their records carry them. */
#pragma once

#include <stdint.h>
#include <time.h>

/* What this time namespace adds to the kernel's monotonic clocks. */
struct timespec clock_domain_shift(void);

/* Names this process's clock domain: processes with the same name share host_ns(). The caller
 * frees it. */
char *clock_domain_name(void);

uint64_t clock_domain_id(const char *name);

/* The same for all domains on one boot of a kernel. */
uint64_t clock_machine_id(const char *name);
