#include "common/nvml.h"

#include <pthread.h>
#include <stddef.h>

#include "common/symbols.h"

static struct nvml nvml;
static bool works;

static void load(void)
{
	void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);

	works = library && SYMBOL_FIND(nvml.init, library, "nvmlInit_v2") &&
		SYMBOL_FIND(nvml.count, library, "nvmlDeviceGetCount_v2") &&
		SYMBOL_FIND(nvml.by_index, library, "nvmlDeviceGetHandleByIndex_v2") &&
		SYMBOL_FIND(nvml.by_pci_address, library, "nvmlDeviceGetHandleByPciBusId_v2") &&
		SYMBOL_FIND(nvml.by_uuid, library, "nvmlDeviceGetHandleByUUID") &&
		SYMBOL_FIND(nvml.mig_mode, library, "nvmlDeviceGetMigMode") &&
		SYMBOL_FIND(nvml.index, library, "nvmlDeviceGetIndex") &&
		SYMBOL_FIND(nvml.name, library, "nvmlDeviceGetName") &&
		SYMBOL_FIND(nvml.capability, library, "nvmlDeviceGetCudaComputeCapability") &&
		SYMBOL_FIND(nvml.utilization, library, "nvmlDeviceGetUtilizationRates") &&
		SYMBOL_FIND(nvml.memory, library, "nvmlDeviceGetMemoryInfo") &&
		SYMBOL_FIND(nvml.power_mw, library, "nvmlDeviceGetPowerUsage") &&
		SYMBOL_FIND(nvml.clock_mhz, library, "nvmlDeviceGetClockInfo") &&
		SYMBOL_FIND(nvml.max_clock_mhz, library, "nvmlDeviceGetMaxClockInfo") &&
		SYMBOL_FIND(nvml.uuid, library, "nvmlDeviceGetUUID") && nvml.init() == 0;
	if (!works)
		return;
	(void)SYMBOL_FIND(nvml.energy_mj, library, "nvmlDeviceGetTotalEnergyConsumption");
	(void)SYMBOL_FIND(nvml.temperature, library, "nvmlDeviceGetTemperature");
	if (!SYMBOL_FIND(nvml.throttle_reasons, library, "nvmlDeviceGetCurrentClocksEventReasons"))
		(void)SYMBOL_FIND(nvml.throttle_reasons, library,
				  "nvmlDeviceGetCurrentClocksThrottleReasons");
	if (SYMBOL_FIND(nvml.gpm_sample, library, "nvmlGpmSampleGet") &&
	    SYMBOL_FIND(nvml.gpm_metrics, library, "nvmlGpmMetricsGet"))
		(void)SYMBOL_FIND(nvml.gpm_allocate, library, "nvmlGpmSampleAlloc");
}

const struct nvml *nvml_get(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return works ? &nvml : NULL;
}
