#include "collectors/cuda/calls.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/core/capture_range.h"
#include "collectors/core/labels.h"
#include "collectors/cuda/activities.h"
#include "collectors/cuda/arguments.h"
#include "collectors/cuda/backtraces.h"
#include "collectors/cuda/devices.h"
#include "collectors/cuda/errors.h"
#include "collectors/cuda/graph_nodes.h"
#include "collectors/sites/call_paths.h"
#include "record_writers.h"

/* Of collectors/nvtx/stacks.h; NULL unless NVTX is traced too. */
event_ref trace_nvtx_innermost(void) __attribute__((weak));

static FAST_THREAD_LOCAL struct {
	struct call call;
	uint32_t depth;
	uint32_t hidden;
	uint32_t tid;
	/* The polls that have found nothing yet. */
	event_ref poll;
	const char *poll_name;
	uint64_t poll_count;
} thread;

static _Atomic bool flushes_eagerly;
static _Atomic bool recorded_any;
static bool ignored;
static bool finds_culprit;
static bool launches_block;

void calls_start(void)
{
	const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");

	launches_block = blocking && strtol(blocking, NULL, 10) == 1;
	finds_culprit = trace_core_has_option(OPTION_CUDA_FIND_CULPRIT);
}

void calls_hide(bool hidden)
{
	thread.hidden += hidden ? 1 : -1;
}

void calls_flush_eagerly(void)
{
	flushes_eagerly = true;
}

void calls_finish(void)
{
	if (!recorded_any && devices_count())
		trace_core_explain(SOURCE_CUDA, "no-cuda-calls",
				   "the program used a GPU, but no call of its was chosen while "
				   "capture was on");
}

void calls_ignore(void)
{
	ignored = true;
}

static event_ref begin_launch(struct call *call, const char *symbol)
{
	struct origin *origin = &call->origin;

	origin->kernel = kernel_name_find(symbol);
	call->took_turn = origin->is_kept;
	origin->is_kept = origin->is_kept && kernel_take_turn(origin->kernel);
	if (!origin->is_kept)
		return 0;
	return record_cuda_launch_at(
		TEXT_CONSTANT(call->name),
		(struct record_cuda_launch){TEXT_CONSTANT(origin->kernel->demangled)},
		origin->start);
}

/* A CUPTI older than the program's runtime can get stuck on one correlation id. Only driver calls
 * within a runtime call that we do not follow may share one, and not two launches. */
static bool repeats_id(const struct call *last, struct api api, const CUpti_CallbackData *data)
{
	static atomic_flag noted = ATOMIC_FLAG_INIT;

	if (likely(data->correlationId != last->correlation) ||
	    (api.is_driver && (api.role != API_LAUNCH || last->api.role != API_LAUNCH)))
		return false;
	ledger_forget(data->correlationId);
	if (!atomic_flag_test_and_set(&noted))
		trace_core_note(SEVERITY_WARNING, "cupti-too-old", RECORD_NULL,
				"GPU work cannot be tied to its calls, as CUPTI is older than the "
				"program's CUDA runtime; name a newer one with --cupti PATH");
	return true;
}

static __attribute__((noinline)) void record_path(const struct call *call)
{
	const struct kernel_name *kernel = call->origin.kernel;

	path_record(call->origin.call,
		    &(struct path_call){call->name, kernel ? kernel->symbol : NULL});
}

static void consider_path(const struct call *call)
{
	uintptr_t what = (uintptr_t)call->name + (uintptr_t)call->origin.kernel;

	if (call->origin.call && path_is_due_before(PATH_PLACE(what)))
		record_path(call);
}

/* Of one thread's events, the later has the larger number. */
static event_ref innermost_range(void)
{
	event_ref pushed = trace_nvtx_innermost ? trace_nvtx_innermost() : 0;

	return pushed > trace_core_label ? pushed : trace_core_label;
}

static void enter(struct call *call, struct api api, const CUpti_CallbackData *data)
{
	struct origin *origin = &call->origin;
	bool has_own_id = !repeats_id(call, api, data);

	if (unlikely(!thread.tid))
		thread.tid = (uint32_t)syscall(SYS_gettid);
	if (api.role == API_PROFILER_START)
		trace_core_range_opens(CAPTURE_BY_CUDA);
	/* Field by field: the whole struct would be cleared by a slow string instruction. */
	call->api = api;
	call->name = data->functionName;
	call->correlation = data->correlationId;
	call->took_turn = call->captured = call->submitted = false;
	call->queue = (struct queue){0};
	*origin = (struct origin){
		.range = innermost_range(),
		.operation = trace_core_operation,
		.start = ticks_now(),
		.tid = thread.tid,
		.is_kept = capture_is_on(),
	};
	if (api.role == API_LAUNCH)
		origin->call = begin_launch(call, data->symbolName);
	else if (api.role == API_SYNC)
		origin->call = record_cuda_sync_at(TEXT_CONSTANT(call->name), origin->start);
	else if (api.role != API_POLL)
		origin->call = record_cuda_call_at(TEXT_CONSTANT(call->name), origin->start);
	consider_path(call);
	if (has_own_id && api.role != API_SYNC && api.role != API_POLL && api.role != API_ORDER &&
	    api.role != API_GETTER)
		ledger_add(call->correlation, origin);
}

/* A poll does not block, so it is recorded afterwards, when it is known whether it only repeats
 * the one before. */
static void record_poll(struct call *call, bool not_ready, uint64_t end)
{
	if (not_ready && thread.poll_name == call->name && event_is_latest(thread.poll) &&
	    capture_is_on()) {
		event_fold(thread.poll, ++thread.poll_count, end);
		return;
	}
	call->origin.call = record_cuda_sync_at(TEXT_CONSTANT(call->name), call->origin.start);
	thread.poll = not_ready ? call->origin.call : 0;
	thread.poll_name = call->name;
	thread.poll_count = 1;
	consider_path(call);
}

/* The program's own call has returned its own code by now; it meets the fault at its next. */
static __attribute__((cold)) void wait_for_kernel(const struct call *call)
{
	uint64_t start = ticks_now();
	CUresult result = driver.cuStreamSynchronize(call->stream);

	if (result == CUDA_SUCCESS)
		ledger_settle(call->queue.stream, start);
	else
		errors_check_fault(call, result, errors_name(result, true));
}

/* A launch that blocks has outlasted its kernel, and has that kernel's fault as its result. */
static bool may_have_faulted(const struct call *call, int result)
{
	if (unlikely(launches_block) && call->api.role == API_LAUNCH)
		return errors_is_fault(result);
	if (unlikely(launches_block) && call->api.role == API_GRAPH_LAUNCH)
		return call->submitted || errors_is_fault(result);
	return call->submitted;
}

static void conclude(struct call *call, int result, uint64_t end)
{
	enum api_role role = call->api.role;
	event_ref event = call->origin.call;

	if (may_have_faulted(call, result))
		ledger_submit(call->correlation, call->queue, end);
	/* Both APIs have the same numbers for success and for "not ready". */
	if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
		errors_record(call, result);
	else if (role == API_ALLOCATE && event)
		record_cuda_allocator(event,
				      (struct record_cuda_allocator){backtrace_of(call, false)});
	else if (role == API_LAUNCH && call->captured)
		record_cuda_captured(event, (struct record_cuda_captured){1});
	if (call->took_turn && (result != CUDA_SUCCESS || call->captured))
		kernel_return_turn(call->origin.kernel);
	if (unlikely(!recorded_any) && event)
		recorded_any = true;
	if (role == API_PROFILER_STOP)
		trace_core_range_closes(CAPTURE_BY_CUDA);
	/* Waiting while a graph is captured would spoil the capture. */
	if (unlikely(finds_culprit) && call->submitted && !arguments_capture_is_open())
		wait_for_kernel(call);
	devices_describe();
	if (unlikely(flushes_eagerly) && (role == API_SYNC || role == API_PLAIN))
		activities_flush();
}

static void leave(struct call *call, struct api api, const CUpti_CallbackData *data)
{
	/* Nearly all return a code; the few that return a text or a struct are getters. */
	bool has_code = data->functionReturnValue && api.role != API_GETTER;
	int result = has_code ? *(const int *)data->functionReturnValue : CUDA_SUCCESS;
	bool is_outermost = --thread.depth == 0;
	uint64_t end = is_outermost ? ticks_now() : 0;

	if (is_outermost) {
		if (api.role == API_POLL)
			record_poll(call, result == CUDA_ERROR_NOT_READY, end);
		if (call->origin.call)
			event_end_at(call->origin.call, end);
		if (call->origin.call && path_is_due_after(end))
			record_path(call);
		writer_prefetch();
	}
	thread.hidden++;
	if (api.shape != SHAPE_NONE)
		arguments_read(call, api, data, result);
	if (is_outermost)
		conclude(call, result, end);
	thread.hidden--;
}

static __attribute__((noinline)) void on_resource(CUpti_CallbackId id,
						  const CUpti_ResourceData *data)
{
	uint32_t context = 0;

	if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
		thread.call.captured = true;
		graph_nodes_add(data->resourceDescriptor, trace_core_operation);
	} else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
		graph_nodes_add_clone(data->resourceDescriptor);
	} else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
		devices_note_context(data->context);
	} else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
		ledger_settle((uintptr_t)data->context, ticks_now());
		if (cupti.cuptiGetContextId(data->context, &context) == CUPTI_SUCCESS)
			trace_core_record(FACT_CUDA_CONTEXT_END(.context = context));
	}
}

static void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id,
		    const CUpti_CallbackData *data)
{
	struct api api = api_find(domain, id);

	if (data->callbackSite == CUPTI_API_ENTER) {
		if (thread.depth++ == 0)
			enter(&thread.call, api, data);
		if (unlikely(api.shape == SHAPE_ALLOCATE_MANAGED)) {
			thread.hidden++;
			activities_follow_migrations();
			thread.hidden--;
		}
	} else if (thread.depth) {
		/* The call in which the driver loaded us has an end without a start. */
		leave(&thread.call, api, data);
	}
}

void CUPTIAPI calls_on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
				const void *data)
{
	int saved_errno = errno;

	(void)unused;
	if (ignored || thread.hidden)
		return;
	if (domain == CUPTI_CB_DOMAIN_RESOURCE)
		on_resource(id, data);
	else if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API)
		on_call(domain, id, data);
	errno = saved_errno;
}
