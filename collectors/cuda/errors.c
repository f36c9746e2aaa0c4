#include "collectors/cuda/errors.h"

#include <stdio.h>

#include "collectors/cuda/backtraces.h"
#include "record_writers.h"

struct inquiry {
	const struct call *call;
	const char *error;
	int64_t suspect_count;
	const struct kernel_name *kernel; /* the first suspect's */
	bool kernels_differ;
};

/* The runtime is mostly linked statically, so it cannot be asked. */
static const char *runtime_error_name(int code)
{
	switch (code) {
#define RUNTIME_ERROR(name, number)                                                                \
	case number:                                                                               \
		return #name;
#include "runtime_errors.h"
	default:
		return NULL;
	}
}

/* A runtime newer than our headers has, for most new codes, the driver's numbers. */
const char *errors_name(int code, bool is_driver)
{
	const char *name = is_driver ? NULL : runtime_error_name(code);

	if (!name && driver.cuGetErrorName((CUresult)code, &name) != CUDA_SUCCESS)
		name = "unknown error";
	return name;
}

/* Both APIs have the same numbers for these. */
bool errors_is_fault(int code)
{
	return code == CUDA_ERROR_ILLEGAL_ADDRESS || code == CUDA_ERROR_LAUNCH_TIMEOUT ||
	       code == CUDA_ERROR_ASSERT ||
	       (code >= CUDA_ERROR_HARDWARE_STACK_ERROR && code <= CUDA_ERROR_LAUNCH_FAILED);
}

static void name_suspect(const struct origin *origin, void *argument)
{
	struct inquiry *inquiry = argument;

	if (inquiry->suspect_count++ == 0)
		inquiry->kernel = origin->kernel;
	inquiry->kernels_differ |= inquiry->kernel != origin->kernel;
	trace_core_record(
		FACT_CUDA_SUSPECT(.failed_call = inquiry->call->origin.call,
				  .error = inquiry->error, .launch = origin->call,
				  .launch_start = origin->start,
				  .kernel = origin->kernel ? origin->kernel->demangled : NULL));
}

void errors_check_fault(const struct call *call, int code, const char *error)
{
	static _Atomic bool reported; /* a fault sticks: every later call repeats it */
	struct inquiry inquiry = {.call = call, .error = error};
	char verdict[700];

	if (!errors_is_fault(code) || atomic_exchange(&reported, true))
		return;
	ledger_visit_unsettled(name_suspect, &inquiry);
	if (!inquiry.suspect_count)
		snprintf(verdict, sizeof(verdict), "no launch of this process was under way");
	else if (!inquiry.kernels_differ && inquiry.kernel)
		snprintf(verdict, sizeof(verdict), "the kernel at fault is %.600s",
			 inquiry.kernel->demangled);
	else if (inquiry.suspect_count == 1)
		snprintf(verdict, sizeof(verdict),
			 "a graph is at fault; see cuda_fault_candidates");
	else
		snprintf(verdict, sizeof(verdict),
			 "one of the %lld launches in cuda_fault_candidates is at fault; run with "
			 "--cuda-find-culprit to learn which",
			 (long long)inquiry.suspect_count);
	trace_core_note(SEVERITY_ERROR, "gpu-fault", RECORD_NULL, "%s%s surfaced at %s: %s", error,
			code == CUDA_ERROR_LAUNCH_TIMEOUT ? " (the watchdog ended a kernel)" : "",
			call->name, verdict);
}

void errors_record(const struct call *call, int code)
{
	const char *error = errors_name(code, call->api.is_driver);

	if (call->origin.call)
		record_cuda_error(call->origin.call,
				  (struct record_cuda_error){code, TEXT_CONSTANT(error),
							     backtrace_of(call, true)});
	errors_check_fault(call, code, error);
}

static bool refuse(const struct call *call, const char *resource, int64_t asked, int64_t allowed)
{
	record_cuda_refusal(call->origin.call,
			    (struct record_cuda_refusal){TEXT(resource), asked, allowed});
	return true;
}

/* A limit of -1 is unknown. */
static bool exceeds(const struct call *call, const char *resource, int64_t asked, int limit)
{
	return limit >= 0 && asked > limit && refuse(call, resource, asked, limit);
}

static int device_limit(CUdevice device, CUdevice_attribute which)
{
	int value;

	return driver.cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS ? value : -1;
}

/* A launch takes a CUkernel in place of a CUfunction too. */
static int function_limit(CUfunction function, CUdevice device, CUfunction_attribute which)
{
	int value;

	if (driver.cuFuncGetAttribute(&value, which, function) == CUDA_SUCCESS ||
	    (driver.cuKernelGetAttribute &&
	     driver.cuKernelGetAttribute(&value, which, (CUkernel)function, device) ==
		     CUDA_SUCCESS))
		return value;
	return -1;
}

static bool has_bad_dimension(const struct call *call, CUdevice device,
			      const CUlaunchConfig *config)
{
	const struct {
		const char *name;
		unsigned size;
		CUdevice_attribute limit;
	} dimensions[] = {
		{"grid x", config->gridDimX, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X},
		{"grid y", config->gridDimY, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y},
		{"grid z", config->gridDimZ, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z},
		{"block x", config->blockDimX, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X},
		{"block y", config->blockDimY, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y},
		{"block z", config->blockDimZ, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z},
	};

	for (size_t index = 0; index < sizeof(dimensions) / sizeof(*dimensions); index++) {
		if (dimensions[index].size == 0)
			return refuse(call, dimensions[index].name, 0, 1);
		if (exceeds(call, dimensions[index].name, dimensions[index].size,
			    device_limit(device, dimensions[index].limit)))
			return true;
	}
	return false;
}

/* Records the first limit that the launch went past. */
void errors_explain_launch(const struct call *call, CUresult result, CUfunction function,
			   const CUlaunchConfig *config)
{
	int64_t threads =
		(int64_t)((uint64_t)config->blockDimX * config->blockDimY * config->blockDimZ);
	char resource[80];
	CUdevice device;

	if ((result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) ||
	    !function || driver.cuCtxGetDevice(&device) != CUDA_SUCCESS)
		return;
	if (exceeds(call, "threads per block", threads,
		    device_limit(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)) ||
	    has_bad_dimension(call, device, config) ||
	    exceeds(call, "dynamic shared bytes", config->sharedMemBytes,
		    function_limit(function, device,
				   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)))
		return;
	snprintf(resource, sizeof(resource), "threads per block of this kernel (%d registers each)",
		 function_limit(function, device, CU_FUNC_ATTRIBUTE_NUM_REGS));
	exceeds(call, resource, threads,
		function_limit(function, device, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
}

void errors_explain_allocation(const struct call *call, size_t bytes)
{
	size_t free_bytes, total_bytes;

	if (driver.cuMemGetInfo(&free_bytes, &total_bytes) == CUDA_SUCCESS)
		refuse(call, "device bytes", (int64_t)bytes, (int64_t)free_bytes);
}
