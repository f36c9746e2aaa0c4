#include "collectors/cuda/libraries.h"

#include "collectors/core/collector.h"
#include "collectors/cuda/cupti_search.h"

struct cupti_functions cupti;
struct driver_functions driver;

/* Each returns the name of a function that the library lacks, or NULL. */
#define FIND_IN(table, name)                                                                       \
	if (!SYMBOL_FIND((table).name, library, SYMBOL_NAME(name)))                                \
		return SYMBOL_NAME(name);

static const char *find_driver_functions(void *library)
{
#define FIND_IN_DRIVER(name) FIND_IN(driver, name)
	*(void **)&driver.cuKernelGetAttribute = dlsym(library, "cuKernelGetAttribute");
	*(void **)&driver.gpu_uuid = dlsym(library, "cuDeviceGetUuid");
	*(void **)&driver.instance_uuid = dlsym(library, "cuDeviceGetUuid_v2");
	DRIVER_FUNCTIONS(FIND_IN_DRIVER)
	return NULL;
}

static const char *find_cupti_functions(void *library)
{
#define FIND_IN_CUPTI(name) FIND_IN(cupti, name)
	CUPTI_FUNCTIONS(FIND_IN_CUPTI)
	return NULL;
}

bool libraries_load(void)
{
	static struct cupti_choice choice;
	void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
	const char *lacking = library ? find_driver_functions(library) : "libcuda.so.1";
	int driver_version = 0;

	if (lacking) {
		trace_core_give_up(SOURCE_CUDA, "old-driver",
				   "CUDA is not traced: the driver has no %s; update it", lacking);
		return false;
	}
	driver.cuDriverGetVersion(&driver_version);
	cupti_search(trace_core_settings()->gpu.cupti, driver_version, &choice);
	if (!choice.library) {
		trace_core_give_up(SOURCE_CUDA, "no-cupti", "CUDA is not traced: %s",
				   choice.problem);
		return false;
	}
	lacking = find_cupti_functions(choice.library);
	if (lacking) {
		trace_core_give_up(
			SOURCE_CUDA, "no-cupti",
			"CUDA is not traced: %s has no %s; name another with --cupti PATH",
			choice.path, lacking);
		return false;
	}
	trace_core_record(FACT_CUDA_START(.path = choice.path, .cupti_version = choice.version,
					  .driver_version = driver_version));
	return true;
}

const char *cupti_result_name(CUptiResult result)
{
	const char *name = NULL;

	return cupti.cuptiGetResultString(result, &name) == CUPTI_SUCCESS ? name : "an error";
}
