/* Reads one GPU's counters through NVML, and writes a row for the time since the reading before. */
#pragma once

#include "common/nvml.h"

struct gpu_counters {
	nvml_device device;
	unsigned index;
	char uuid[96];

	/* Of the latest reading. */
	int64_t time_ns; /* 0 before the first */
	uint64_t ticks;
	bool was_capturing;
	int64_t energy_mj;
	bool has_sample;
	nvml_gpm_sample samples[2]; /* its own comes first */
};

void gpu_counters_read(const struct nvml *nvml, struct gpu_counters *gpu);
