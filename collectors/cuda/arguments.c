/* The structs of a function's variants (_ptsz, Async, WithFlags) start alike, so one serves all. */
#include "collectors/cuda/arguments.h"

#include "collectors/cuda/devices.h"
#include "collectors/cuda/errors.h"
#include "common/hash.h"
#include "record_writers.h"

/* One driver call, within the program's call. */
struct step {
	struct call *call;
	struct api api;
	CUcontext context;
	CUresult result;
};

static _Atomic int open_captures;

bool arguments_capture_is_open(void)
{
	return open_captures > 0;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): CUDA's special streams are small numbers. */
static CUstream resolve(const struct step *step, CUstream stream)
{
	if (stream)
		return stream;
	return step->api.per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static uint64_t stream_key(const struct step *step, CUstream stream)
{
	stream = resolve(step, stream);
	if (stream == CU_STREAM_LEGACY)
		return hash_word((uintptr_t)step->context, 0);
	if (stream == CU_STREAM_PER_THREAD)
		return hash_word(hash_word(0, (uintptr_t)step->context), step->call->origin.tid);
	return (uintptr_t)stream;
}
/* NOLINTEND(performance-no-int-to-ptr) */

static inline void submit(const struct step *step, CUstream stream)
{
	struct call *call = step->call;

	call->submitted = step->result == CUDA_SUCCESS && !call->captured;
	call->stream = resolve(step, stream);
	call->queue = (struct queue){(uintptr_t)step->context, stream_key(step, stream)};
}

static void read_configured_launch(const struct step *step, CUfunction function,
				   const CUlaunchConfig *config)
{
	if (!config)
		return;
	submit(step, config->hStream);
	if (step->result != CUDA_SUCCESS)
		errors_explain_launch(step->call, step->result, function, config);
}

static void read_launch(const struct step *step, const cuLaunchCooperativeKernel_params *launch)
{
	submit(step, launch->hStream);
	if (likely(step->result == CUDA_SUCCESS))
		return;

	CUlaunchConfig config = {
		.gridDimX = launch->gridDimX,
		.gridDimY = launch->gridDimY,
		.gridDimZ = launch->gridDimZ,
		.blockDimX = launch->blockDimX,
		.blockDimY = launch->blockDimY,
		.blockDimZ = launch->blockDimZ,
		.sharedMemBytes = launch->sharedMemBytes,
	};

	errors_explain_launch(step->call, step->result, launch->f, &config);
}

/* Only after success: a bad handle must not reach CUPTI. A poll has no event yet. */
static void record_order(const struct step *step, const CUstream *stream, CUevent event)
{
	struct record_cuda_order fields = {RECORD_NULL, event ? (intptr_t)event : RECORD_NULL};
	uint32_t id;

	if (!step->call->origin.call || step->call->api.role == API_POLL)
		return;
	if (stream && cupti.cuptiGetStreamIdEx(step->context, *stream, step->api.per_thread_stream,
					       &id) == CUPTI_SUCCESS)
		fields.stream = id;
	record_cuda_order(step->call->origin.call, fields);
}

static void check_owner(const struct step *step, CUdeviceptr address)
{
	CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
				       CU_POINTER_ATTRIBUTE_IS_MANAGED,
				       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
	unsigned type = 0, is_managed = 0;
	int owner = -1;
	void *answers[] = {&type, &is_managed, &owner};
	CUdevice current;

	if (driver.cuPointerGetAttributes(3, asked, answers, address) == CUDA_SUCCESS &&
	    type == CU_MEMORYTYPE_DEVICE && !is_managed && owner >= 0 &&
	    driver.cuCtxGetDevice(&current) == CUDA_SUCCESS && owner != current)
		record_cuda_foreign(step->call->origin.call,
				    (struct record_cuda_foreign){(int64_t)address, owner, current});
}

static void read_copy(const struct step *step, const cuMemcpy_params *copy)
{
	if (devices_count() > 1 && step->call->origin.call) {
		check_owner(step, copy->dst);
		check_owner(step, copy->src);
	}
}

static __attribute__((noinline)) void read_success(const struct step *step, const void *arguments)
{
	const cuStreamWaitEvent_params *wait = arguments;
	const cuEventRecord_params *mark = arguments;
	uint64_t start = step->call->origin.start;

	switch (step->api.shape) {
	case SHAPE_NAMED_CONTEXT_SYNC:
	case SHAPE_CONTEXT_SYNC: {
		CUcontext named = step->api.shape == SHAPE_CONTEXT_SYNC
					  ? NULL
					  : *(const CUcontext *)arguments;

		ledger_settle((uintptr_t)(named ? named : step->context), start);
		record_order(step, NULL, NULL);
		break;
	}
	case SHAPE_STREAM_SYNC:
		ledger_settle(stream_key(step, wait->hStream), start);
		record_order(step, &wait->hStream, NULL);
		break;
	case SHAPE_BLOCKING_DOWNLOAD:
		if (((const cuMemcpy_params *)arguments)->ByteCount)
			ledger_settle(stream_key(step, NULL), start);
		break;
	case SHAPE_EVENT_SYNC:
		ledger_settle_event((uintptr_t)mark->hEvent);
		record_order(step, NULL, mark->hEvent);
		break;
	case SHAPE_EVENT_RECORD:
		ledger_mark_event((uintptr_t)mark->hEvent, stream_key(step, mark->hStream), start);
		record_order(step, &mark->hStream, mark->hEvent);
		break;
	case SHAPE_STREAM_WAIT:
		record_order(step, &wait->hStream, wait->hEvent);
		break;
	case SHAPE_BEGIN_CAPTURE:
		open_captures++;
		break;
	default:
		break;
	}
}

void arguments_read(struct call *call, struct api api, const CUpti_CallbackData *data,
		    CUresult result)
{
	const struct step step = {call, api, data->context, result};
	const void *arguments = data->functionParams;
	const cuLaunchKernelEx_params *extended = arguments;

	if (api.shape == SHAPE_LAUNCH)
		read_launch(&step, arguments);
	else if (api.shape == SHAPE_LAUNCH_WITH_CONFIG)
		read_configured_launch(&step, extended->f, extended->config);
	else if (api.shape == SHAPE_GRAPH_LAUNCH)
		submit(&step, ((const cuGraphLaunch_params *)arguments)->hStream);
	else if (api.shape == SHAPE_COPY || api.shape == SHAPE_BLOCKING_DOWNLOAD)
		read_copy(&step, arguments);
	else if (api.shape == SHAPE_ALLOCATE && result == CUDA_ERROR_OUT_OF_MEMORY)
		errors_explain_allocation(call,
					  ((const cuMemAlloc_v2_params *)arguments)->bytesize);
	else if (api.shape == SHAPE_END_CAPTURE && open_captures > 0)
		open_captures--;
	if (result == CUDA_SUCCESS && api.role != API_LAUNCH)
		read_success(&step, arguments);
}
