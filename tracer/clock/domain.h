/* The short names of clock domains, as probes and their records carry them. */
#pragma once

#include <stdint.h>

uint64_t clock_domain_id(const char *name);

/* The same for all domains on one boot of a kernel. */
uint64_t clock_machine_id(const char *name);
