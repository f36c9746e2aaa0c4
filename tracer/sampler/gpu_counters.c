#include "tracer/sampler/gpu_counters.h"

#include <math.h>

#include "base/memory.h"
#include "tracer/sampler/outlet.h"

/* Over a shorter time, GPM gives zeros that mean nothing. */
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)

enum {
	DIE_SENSOR = 0,
};

static bool take_sample(const struct nvml *nvml, struct gpu_counters *gpu)
{
	nvml_gpm_sample older = gpu->samples[1];

	if (!older && (!nvml->gpm_allocate || nvml->gpm_allocate(&older) != 0))
		return false;
	gpu->samples[1] = gpu->samples[0];
	gpu->samples[0] = older;
	return nvml->gpm_sample(gpu->device, older) == 0;
}

static void add_activity(const struct nvml *nvml, const struct gpu_counters *gpu, bool is_known,
			 struct record_gpu_counters *row)
{
	/* By the numbers of nvmlGpmMetricId_t. */
	const struct {
		unsigned id;
		double *value;
	} wanted[] = {
		{2, &row->sm_percent},	     {3, &row->occupancy_percent},
		{5, &row->tensor_percent},   {10, &row->dram_percent},
		{11, &row->fp64_percent},    {12, &row->fp32_percent},
		{20, &row->pcie_sent_mib},   {21, &row->pcie_received_mib},
		{61, &row->nvlink_sent_mib}, {60, &row->nvlink_received_mib},
	};
	static struct nvml_gpm_query query = {.version = NVML_GPM_VERSION};

	query.count = COUNT_OF(wanted);
	query.from = gpu->samples[1];
	query.to = gpu->samples[0];
	for (size_t index = 0; index < COUNT_OF(wanted); index++)
		query.metrics[index] = (struct nvml_gpm_metric){.id = wanted[index].id};
	is_known = is_known && nvml->gpm_metrics(&query) == 0;
	for (size_t index = 0; index < COUNT_OF(wanted); index++)
		*wanted[index].value =
			is_known && !query.metrics[index].error ? query.metrics[index].value : NAN;
}

static void add_levels(const struct nvml *nvml, nvml_device device, struct record_gpu_counters *row)
{
	struct nvml_utilization busy;
	unsigned long long reasons;
	unsigned value;

	row->busy_percent = nvml->utilization(device, &busy) ? RECORD_NULL : busy.gpu_percent;
	row->throttle = !nvml->throttle_reasons || nvml->throttle_reasons(device, &reasons)
				? RECORD_NULL
				: (int64_t)reasons;
	row->sm_mhz = nvml->clock_mhz(device, NVML_SM_CLOCK, &value) ? RECORD_NULL : value;
	row->max_sm_mhz = nvml->max_clock_mhz(device, NVML_SM_CLOCK, &value) ? RECORD_NULL : value;
	row->celsius = !nvml->temperature || nvml->temperature(device, DIE_SENSOR, &value)
			       ? RECORD_NULL
			       : value;
}

static int64_t read_energy_mj(const struct nvml *nvml, nvml_device device)
{
	unsigned long long energy;

	return !nvml->energy_mj || nvml->energy_mj(device, &energy) ? RECORD_NULL : (int64_t)energy;
}

void gpu_counters_read(const struct nvml *nvml, struct gpu_counters *gpu)
{
	const struct gpu_counters before = *gpu;
	struct record_gpu_counters row = {
		.uuid = gpu->uuid, .smi_index = gpu->index, .start = before.ticks};

	gpu->has_sample = take_sample(nvml, gpu);
	gpu->time_ns = outlet_read_clock();
	gpu->ticks = outlet_ticks(gpu->time_ns);
	gpu->was_capturing = outlet_is_capturing();
	gpu->energy_mj = read_energy_mj(nvml, gpu->device);
	if (!before.time_ns && !gpu->has_sample)
		outlet_note(
			SEVERITY_WARNING, "no-gpu-activity", RECORD_NULL,
			"GPU %u has only its energy, clock and throttling: NVML counts activity on "
			"Hopper and later GPUs, where the driver allows it",
			gpu->index);
	if (!before.time_ns || !(before.was_capturing || gpu->was_capturing))
		return;
	add_activity(nvml, gpu,
		     before.has_sample && gpu->has_sample &&
			     gpu->time_ns - before.time_ns > SHORTEST_INTERVAL_NS,
		     &row);
	add_levels(nvml, gpu->device, &row);
	row.energy_mj = before.energy_mj != RECORD_NULL && gpu->energy_mj >= before.energy_mj
				? gpu->energy_mj - before.energy_mj
				: RECORD_NULL;
	outlet_write(0, gpu->ticks, FACT_AT_GPU_COUNTERS(&row));
}
