/* The GPU's share of `trace doctor`. It makes no CUDA context, so it disturbs no running job, and
 * it finds no faults, since the other sources work without a GPU. */
#include <stdlib.h>

#include "cli/doctor.h"
#include "collectors/cuda/cupti_search.h"
#include "common/nvml.h"
#include "common/symbols.h"

/* As cuDriverGetVersion() gives it, or 0. */
static int check_driver(void)
{
	void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
	int (*get_version)(int *version);
	int version = 0;

	if (!driver)
		doctor_report(DOCTOR_WARNING, "driver",
			      "%s; to check a GPU node, run `srun trace doctor`", dlerror());
	else if (!SYMBOL_FIND(get_version, driver, "cuDriverGetVersion") || get_version(&version))
		doctor_report(
			DOCTOR_WARNING, "driver",
			"libcuda.so.1 is a toolkit's stub; take its folder off LD_LIBRARY_PATH");
	else
		doctor_report(DOCTOR_OK, "driver", "NVIDIA's driver supports CUDA %d.%d",
			      version / 1000, version % 1000 / 10);
	return version;
}

static void check_devices(void)
{
	const struct nvml *nvml = nvml_get();
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");
	unsigned count = 0;

	if (!nvml || nvml->count(&count) || !count)
		doctor_report(DOCTOR_WARNING, "GPU", "NVML %s; see whether nvidia-smi works",
			      nvml ? "lists none" : "did not start, so there will be no metrics");
	for (unsigned index = 0; index < count; index++) {
		nvml_device device;
		char name[96] = "";
		int major, minor;

		if (nvml->by_index(index, &device) || nvml->name(device, name, sizeof(name)) ||
		    nvml->capability(device, &major, &minor))
			doctor_report(DOCTOR_WARNING, "GPU", "%u does not answer; see nvidia-smi",
				      index);
		else
			doctor_report(DOCTOR_OK, "GPU", "%u is %s, compute capability %d.%d", index,
				      name, major, minor);
	}
	if (visible && (!*visible || *visible == '-'))
		doctor_report(DOCTOR_WARNING, "GPU",
			      "CUDA_VISIBLE_DEVICES='%s' hides every GPU; unset it", visible);
}

static void check_cupti(int driver_version)
{
	const char *other_tool = getenv("CUDA_INJECTION64_PATH");
	struct cupti_choice choice;

	cupti_search("", driver_version, &choice);
	if (choice.library)
		doctor_report(DOCTOR_OK, "CUPTI", "%s fits (version %u)", choice.path,
			      choice.version);
	else
		doctor_report(DOCTOR_WARNING, "CUPTI", "%s", choice.problem);
	if (other_tool)
		doctor_report(DOCTOR_WARNING, "CUPTI",
			      "CUDA_INJECTION64_PATH gives CUDA to another tool, '%s'; unset it",
			      other_tool);
}

enum doctor_verdict doctor_check_gpu(void)
{
	int driver_version = check_driver();

	if (driver_version) {
		check_devices();
		check_cupti(driver_version);
	}
	return DOCTOR_OK;
}
