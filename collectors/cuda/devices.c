#include "collectors/cuda/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/core/collector.h"
#include "common/nvml.h"

enum {
	MAX_SAMPLED = 64,
};

static _Atomic uint64_t in_use; /* a bit for each device that has had a context */
static _Atomic bool claimed;
static _Atomic int described_count; /* its store publishes `handles` */
static nvml_device handles[MAX_SAMPLED];

void devices_note_context(CUcontext context)
{
	uint32_t device = 0;

	cupti.cuptiGetDeviceId(context, &device);
	in_use |= UINT64_C(1) << device % MAX_SAMPLED;
}

static int64_t attribute(CUdevice device, CUdevice_attribute which)
{
	int value;

	return driver.cuDeviceGetAttribute(&value, which, device) ? RECORD_NULL : value;
}

static bool is_in_mig_mode(const char *pci_address)
{
	const struct nvml *nvml = nvml_get();
	unsigned is_on = 0, is_on_after_reset;
	nvml_device gpu;

	return nvml && nvml->by_pci_address(pci_address, &gpu) == 0 &&
	       nvml->mig_mode(gpu, &is_on, &is_on_after_reset) == 0 && is_on;
}

/* As `nvidia-smi -L` writes it: GPU-... for a whole GPU, and MIG-... for an instance. */
static const char *format_uuid(CUdevice device, const char *pci_address, char *text)
{
	CUuuid uuid, instance;

	if (!driver.gpu_uuid || driver.gpu_uuid(&uuid, device) != CUDA_SUCCESS)
		return NULL;

	bool is_instance =
		driver.instance_uuid && driver.instance_uuid(&instance, device) == CUDA_SUCCESS &&
		(memcmp(&instance, &uuid, sizeof(uuid)) != 0 || is_in_mig_mode(pci_address));
	char *end = stpcpy(text, is_instance ? "MIG" : "GPU");

	if (is_instance)
		uuid = instance;
	for (int index = 0; index < 16; index++) {
		bool starts_group = index == 0 || (index >= 4 && index <= 10 && index % 2 == 0);

		end += sprintf(end, starts_group ? "-%02x" : "%02x", (uint8_t)uuid.bytes[index]);
	}
	return text;
}

static int64_t find_in_nvml(CUdevice device, const char *pci_address, const char *uuid)
{
	const struct nvml *nvml = nvml_get();
	nvml_device handle;
	unsigned index;

	if (!nvml || nvml->by_pci_address(pci_address, &handle) || nvml->index(handle, &index)) {
		trace_core_note(SEVERITY_INFO, "no-gpu-metrics", RECORD_NULL,
				"device %d has no metrics and no nvidia-smi index: NVML "
				"(libnvidia-ml.so.1) %s",
				device, nvml ? "does not know it" : "did not start");
		return RECORD_NULL;
	}
	/* The whole GPU's memory use would count other jobs' instances. */
	if (uuid && strncmp(uuid, "MIG", 3) == 0 && nvml->by_uuid(uuid, &handle))
		handle = NULL;
	if (device < MAX_SAMPLED)
		handles[device] = handle;
	return index;
}

static __attribute__((cold)) void describe(CUdevice device)
{
	char uuid_text[48], pci_address[32] = "", name[256] = "";
	size_t memory_bytes = 0;

	driver.cuDeviceGetPCIBusId(pci_address, sizeof(pci_address), device);
	driver.cuDeviceGetName(name, sizeof(name), device);
	driver.cuDeviceTotalMem(&memory_bytes, device);

	const char *uuid = format_uuid(device, pci_address, uuid_text);

#define ATTRIBUTE(which) attribute(device, CU_DEVICE_ATTRIBUTE_##which)
	struct record_cuda_device fields = {
		.device = device,
		.smi_index = find_in_nvml(device, pci_address, uuid),
		.uuid = uuid,
		.pci_address = pci_address,
		.name = name,
		.memory_bytes = (int64_t)memory_bytes,
		.compute_major = ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR),
		.compute_minor = ATTRIBUTE(COMPUTE_CAPABILITY_MINOR),
		.sm_count = ATTRIBUTE(MULTIPROCESSOR_COUNT),
		.clock_khz = ATTRIBUTE(CLOCK_RATE),
		.memory_clock_khz = ATTRIBUTE(MEMORY_CLOCK_RATE),
		.memory_bus_bits = ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH),
		.l2_bytes = ATTRIBUTE(L2_CACHE_SIZE),
		.threads_per_sm = ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR),
		.blocks_per_sm = ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR),
		.registers_per_sm = ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR),
		.shared_per_sm = ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
		.shared_reserved = ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK),
		.has_watchdog = ATTRIBUTE(KERNEL_EXEC_TIMEOUT),
	};

	trace_core_record(FACT_AT_CUDA_DEVICE(&fields));
}

void devices_describe(void)
{
	int count = 0;

	if (likely(claimed) || !in_use || atomic_exchange(&claimed, true))
		return;
	driver.cuDeviceGetCount(&count);
	for (CUdevice device = 0; device < count; device++)
		describe(device);
	described_count = count;
}

int devices_count(void)
{
	return described_count;
}

static void sample(const struct nvml *nvml, int device)
{
	nvml_device handle = handles[device];
	struct nvml_utilization busy;
	struct nvml_memory memory;
	unsigned power, sm, memory_clock;
	bool knows_busy = nvml->utilization(handle, &busy) == 0;
	struct record_cuda_metrics fields = {
		.device = device,
		.busy_percent = knows_busy ? busy.gpu_percent : RECORD_NULL,
		.memory_busy_percent = knows_busy ? busy.memory_percent : RECORD_NULL,
		.used_bytes =
			nvml->memory(handle, &memory) ? RECORD_NULL : (int64_t)memory.used_bytes,
		.power_mw = nvml->power_mw(handle, &power) ? RECORD_NULL : power,
		.sm_mhz = nvml->clock_mhz(handle, NVML_SM_CLOCK, &sm) ? RECORD_NULL : sm,
		.memory_mhz = nvml->clock_mhz(handle, NVML_MEMORY_CLOCK, &memory_clock)
				      ? RECORD_NULL
				      : memory_clock,
	};

	trace_core_record(FACT_AT_CUDA_METRICS(&fields));
}

void devices_sample(void)
{
	for (int device = 0; device < described_count && device < MAX_SAMPLED; device++)
		if (in_use >> device & 1 && handles[device])
			sample(nvml_get(), device);
}

void devices_finish(void)
{
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");
	int count = 0;

	if (in_use)
		return;
	if (driver.cuDeviceGetCount(&count) == CUDA_SUCCESS && count > 0)
		trace_core_note(SEVERITY_INFO, "gpu-unused", RECORD_NULL,
				"the program initialised CUDA, but used none of its %d GPUs",
				count);
	else
		trace_core_explain(SOURCE_CUDA, "no-gpu-visible",
				   "the program initialised CUDA, but could see no GPU; "
				   "CUDA_VISIBLE_DEVICES is %s",
				   visible ? *visible ? visible : "empty" : "not set");
}
