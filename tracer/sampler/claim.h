/* How a run's samplers on a host agree on which of them watches a thing. */
#pragma once

#include <stdbool.h>

/* A descriptor for one claim, which lasts until it is closed; or -1. */
int claim_new(void);

/* Returns false while another sampler has the thing. */
bool claim_take(int claim, const char *run_folder, const char *thing);
