/* Picks the CUPTI that fits the driver and the GPUs. The collector and `trace doctor` share this,
 * so it needs neither the core nor NVIDIA's headers. docs/gpu.md gives the search path. */
#pragma once

#include <limits.h>
#include <stdint.h>

struct cupti_choice {
	void *library; /* from dlopen; NULL if none fits */
	uint32_t version;
	char path[PATH_MAX];
	char problem[700]; /* without a library: why, and the cure */
};

/* `wanted` is the file or folder given to --cupti, or "". `driver_version` is as
 * cuDriverGetVersion() gives it. */
void cupti_search(const char *wanted, int driver_version, struct cupti_choice *choice);
