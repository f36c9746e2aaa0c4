/* The little that we need of NVML, which comes with the driver. Its header does not come with
 * every toolkit, and these calls have not changed since they appeared. Each returns 0 on success,
 * and none changes a GPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct nvml_device *nvml_device;

struct nvml_utilization {
	unsigned gpu_percent;
	unsigned memory_percent;
};

struct nvml_memory {
	uint64_t total_bytes;
	uint64_t free_bytes;
	uint64_t used_bytes;
};

enum nvml_clock {
	NVML_SM_CLOCK = 1,
	NVML_MEMORY_CLOCK = 2,
};

/* GPM, the performance counters of Hopper and later GPUs. */
typedef struct nvml_gpm_sample *nvml_gpm_sample;

enum {
	NVML_GPM_VERSION = 1,
	/* Two samples must be more than 100 ms apart. */
	NVML_GPM_MAX_HZ = 8,
	/* The array's length grows with the releases; this is more than any has. */
	NVML_GPM_MAX_METRICS = 1024,
};

struct nvml_gpm_query {
	unsigned version;
	unsigned count;
	nvml_gpm_sample from, to;
	struct nvml_gpm_metric {
		unsigned id;
		int error;
		double value;
		const char *names[3];
	} metrics[NVML_GPM_MAX_METRICS];
};

struct nvml {
	int (*init)(void);
	int (*count)(unsigned *count);
	int (*by_index)(unsigned index, nvml_device *device);
	int (*by_pci_address)(const char *address, nvml_device *device);
	int (*by_uuid)(const char *uuid, nvml_device *device);
	int (*mig_mode)(nvml_device device, unsigned *is_on, unsigned *is_on_after_reset);
	int (*index)(nvml_device device, unsigned *index);
	int (*name)(nvml_device device, char *name, unsigned size);
	int (*capability)(nvml_device device, int *major, int *minor);
	int (*utilization)(nvml_device device, struct nvml_utilization *utilization);
	int (*memory)(nvml_device device, struct nvml_memory *memory);
	int (*power_mw)(nvml_device device, unsigned *power);
	int (*clock_mhz)(nvml_device device, enum nvml_clock clock, unsigned *speed);
	int (*max_clock_mhz)(nvml_device device, enum nvml_clock clock, unsigned *speed);
	int (*uuid)(nvml_device device, char *uuid, unsigned size);

	/* A driver may lack these. */
	int (*energy_mj)(nvml_device device, unsigned long long *energy);
	int (*throttle_reasons)(nvml_device device, unsigned long long *reasons);
	int (*temperature)(nvml_device device, int sensor, unsigned *celsius);
	/* It has all of these or none. */
	int (*gpm_allocate)(nvml_gpm_sample *sample);
	int (*gpm_sample)(nvml_device device, nvml_gpm_sample sample);
	int (*gpm_metrics)(struct nvml_gpm_query *query);
};

/* Loads and starts NVML, once. NULL if there is none that works. */
const struct nvml *nvml_get(void);
