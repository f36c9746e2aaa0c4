/* Records grow with each CUPTI, so each is read as the oldest struct that has our fields. */
#include "collectors/cuda/activities.h"

#include <pthread.h>
#include <stdlib.h>

#include "collectors/cuda/cupti_clock.h"
#include "collectors/cuda/graph_nodes.h"
#include "collectors/cuda/ledger.h"
#include "collectors/cuda/libraries.h"
#include "record_writers.h"

enum {
	MIN_BUFFER_BYTES = 16 * 1024,
	MAX_BUFFER_BYTES = 1024 * 1024,
	MAX_KINDS = 8,
};

/* What the records of all device work have in common. */
struct work {
	uint64_t start;
	uint64_t end;
	uint32_t correlation;
	uint32_t device;
	uint32_t stream;
	uint32_t graph;
};

static CUpti_ActivityKind enabled[MAX_KINDS];
static int enabled_count;

/* Held while a buffer is read. It guards the clock and the counts below. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t timeless_count;
static int64_t dropped_count;
static int64_t orphan_count;
static int64_t moved_count;

static bool read_work(const CUpti_Activity *record, struct work *work)
{
#define WORK_OF(type)                                                                              \
	*work = (struct work){                                                                     \
		((const type *)record)->start,	       ((const type *)record)->end,                \
		((const type *)record)->correlationId, ((const type *)record)->deviceId,           \
		((const type *)record)->streamId,      ((const type *)record)->graphId};           \
	return true

	switch (record->kind) {
	case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
		WORK_OF(CUpti_ActivityKernel5);
	case CUPTI_ACTIVITY_KIND_MEMCPY:
		WORK_OF(CUpti_ActivityMemcpy4);
	case CUPTI_ACTIVITY_KIND_MEMCPY2:
		WORK_OF(CUpti_ActivityMemcpyPtoP3);
	case CUPTI_ACTIVITY_KIND_MEMSET:
		WORK_OF(CUpti_ActivityMemset3);
	case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
		WORK_OF(CUpti_ActivityGraphTrace);
	default:
		return false;
	}
}

static bool has_times(uint64_t start, uint64_t end)
{
	return start && end >= start;
}

static int64_t null_if_zero(uint64_t value)
{
	return value ? (int64_t)value : RECORD_NULL;
}

/* A piece of work on our clock, with the call that asked for it. */
struct placed {
	struct work work;
	struct origin origin;
	struct node_run run;
};

#define COMMON_FIELDS(at)                                                                          \
	.launch = (at)->origin.call, .range = (at)->origin.range,                                  \
	.operation = (at)->run.operation ?: (at)->origin.operation, .device = (at)->work.device,   \
	.stream = (at)->work.stream, .graph = null_if_zero((at)->work.graph)
#define WHEN_AND_WHO(at) (at)->work.start, (at)->work.end, (at)->origin.tid

static void write_kernel(const CUpti_ActivityKernel5 *kernel, const struct placed *at)
{
	/* A kernel of a graph had no launch of its own at which to be chosen. */
	if (!at->origin.kernel && !kernel_take_turn(kernel_name_find(kernel->name)))
		return;

	struct record_cuda_kernel fields = {
		COMMON_FIELDS(at),
		.node = at->work.graph ? (int64_t)(uint32_t)kernel->graphNodeId : RECORD_NULL,
		.grid_x = kernel->gridX,
		.grid_y = kernel->gridY,
		.grid_z = kernel->gridZ,
		.block_x = kernel->blockX,
		.block_y = kernel->blockY,
		.block_z = kernel->blockZ,
		.registers = kernel->registersPerThread,
		.static_shared = kernel->staticSharedMemory,
		.dynamic_shared = kernel->dynamicSharedMemory,
		.local = kernel->localMemoryPerThread,
	};

	event_ref event = record_cuda_kernel(
		TEXT(kernel->name ? kernel->name : kernel_name_find(NULL)->demangled), fields,
		WHEN_AND_WHO(at));

	if (at->run.operation)
		record_cuda_replay(event, (struct record_cuda_replay){at->run.earlier_runs});
}

static void write_copy(const CUpti_Activity *record, const struct placed *at)
{
	/* By CUpti_ActivityMemcpyKind. */
	static const char *const names[] = {
		"memcpy unknown",	  "memcpy host to device",  "memcpy device to host",
		"memcpy host to array",	  "memcpy array to host",   "memcpy array to array",
		"memcpy array to device", "memcpy device to array", "memcpy device to device",
		"memcpy host to host",	  "memcpy peer to peer",
	};
	/* The two kinds of record start alike. */
	const CUpti_ActivityMemcpy4 *copy = (const void *)record;
	const CUpti_ActivityMemcpyPtoP3 *peers = (const void *)record;
	bool has_peers = record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2;
	struct record_cuda_copy fields = {
		COMMON_FIELDS(at),
		.bytes = (int64_t)copy->bytes,
		.src_kind = copy->srcKind,
		.dst_kind = copy->dstKind,
		.src_device = has_peers ? peers->srcDeviceId : RECORD_NULL,
		.dst_device = has_peers ? peers->dstDeviceId : RECORD_NULL,
	};
	size_t kind = copy->copyKind < sizeof(names) / sizeof(*names) ? copy->copyKind : 0;

	record_cuda_copy(TEXT_CONSTANT(names[kind]), fields, WHEN_AND_WHO(at));
}

static void write_memset(const CUpti_ActivityMemset3 *set, const struct placed *at)
{
	struct record_cuda_memset fields = {
		COMMON_FIELDS(at),
		.bytes = (int64_t)set->bytes,
		.value = set->value,
	};

	record_cuda_memset(TEXT_CONSTANT("memset"), fields, WHEN_AND_WHO(at));
}

static void write_work(const CUpti_Activity *record, struct work work, uint64_t shift)
{
	struct placed at = {.work = work};
	bool is_known = ledger_find(work.correlation, &at.origin);

	if (work.graph && record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
		at.run = graph_nodes_run(((const CUpti_ActivityKernel5 *)record)->graphNodeId);
	if (!has_times(work.start, work.end)) {
		/* A launch without its kernel is counted when the report is made. */
		timeless_count += !is_known || (at.origin.is_kept && !at.origin.kernel);
		return;
	}
	ledger_deliver(work.correlation);
	if (is_known ? !at.origin.is_kept : !capture_is_on())
		return;
	orphan_count += !is_known;
	moved_count += shift != 0;
	at.work.start = cupti_clock_ticks(work.start) + shift;
	at.work.end = cupti_clock_ticks(work.end) + shift;
	if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
		write_kernel((const void *)record, &at);
	else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
		write_memset((const void *)record, &at);
	else if (record->kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
		record_cuda_graph(TEXT_CONSTANT("graph"),
				  (struct record_cuda_graph){COMMON_FIELDS(&at)},
				  WHEN_AND_WHO(&at));
	else
		write_copy(record, &at);
}

static event_ref call_of(uint32_t correlation)
{
	struct origin origin;

	return ledger_find(correlation, &origin) ? origin.call : 0;
}

static void write_memory(const CUpti_ActivityMemory2 *memory)
{
	bool releases = memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;

	trace_core_record(
		FACT_CUDA_MEMORY(.at = memory->timestamp ? cupti_clock_ticks(memory->timestamp)
							 : ticks_now(),
				 .call = call_of(memory->correlationId),
				 .context = memory->contextId, .device = memory->deviceId,
				 .address = (int64_t)memory->address,
				 .bytes = releases ? -(int64_t)memory->bytes
						   : (int64_t)memory->bytes,
				 .kind = memory->memoryKind,
				 .pool = memory->memoryPoolConfig.memoryPoolType
						 ? (int64_t)memory->memoryPoolConfig.address
						 : RECORD_NULL));
}

static void write_stream(const CUpti_ActivityStream *stream)
{
	trace_core_record(FACT_CUDA_STREAM(.call = call_of(stream->correlationId),
					   .context = stream->contextId, .stream = stream->streamId,
					   .priority = (int32_t)stream->priority,
					   .flag = stream->flag));
}

static void write_migration(const CUpti_ActivityUnifiedMemoryCounter2 *move)
{
	bool from_host =
		move->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
	bool to_host =
		move->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
	const char *name = from_host ? "migration host to device"
			   : to_host ? "migration device to host"
				     : "migration device to device";
	struct record_cuda_migration fields = {
		.address = (int64_t)move->address,
		.bytes = (int64_t)move->value,
		.src_device = from_host ? RECORD_NULL : move->srcId,
		.dst_device = to_host ? RECORD_NULL : move->dstId,
		.cause = move->flags,
	};

	if (!has_times(move->start, move->end))
		timeless_count++;
	else if (capture_is_on())
		record_cuda_migration(TEXT_CONSTANT(name), fields, cupti_clock_ticks(move->start),
				      cupti_clock_ticks(move->end), 0);
}

/* CUPTI's fit of the GPU's clock can be off. Work cannot start before its call, so the clock is
 * moved, for the whole buffer, by the ticks that this takes. */
static uint64_t needed_shift(uint8_t *buffer, size_t used)
{
	CUpti_Activity *record = NULL;
	uint64_t shift = 0;

	while (cupti.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
		struct origin origin;
		struct work work;

		if (!read_work(record, &work) || !has_times(work.start, work.end) ||
		    !ledger_find(work.correlation, &origin))
			continue;

		uint64_t start = cupti_clock_ticks(work.start);

		if (origin.start > start + shift)
			shift = origin.start - start;
	}
	return shift;
}

static void read_buffer(uint8_t *buffer, size_t used)
{
	uint64_t shift = needed_shift(buffer, used);
	CUpti_Activity *record = NULL;
	struct work work;

	while (cupti.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
		if (read_work(record, &work))
			write_work(record, work, shift);
		else if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY2)
			write_memory((const void *)record);
		else if (record->kind == CUPTI_ACTIVITY_KIND_STREAM)
			write_stream((const void *)record);
		else if (record->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
			write_migration((const void *)record);
	}
}

/* A change of buffers costs the launching thread tens of microseconds, so a busy thread needs large
 * ones. But each flush closes a buffer, however empty, and all are held while an earlier kernel
 * runs; so a quiet thread needs small ones. */
static size_t next_buffer_bytes(void)
{
	static FAST_THREAD_LOCAL size_t bytes = MIN_BUFFER_BYTES;
	static FAST_THREAD_LOCAL int64_t lent_ns;
	int64_t lasted_ns = host_ns() - lent_ns;

	lent_ns += lasted_ns;
	if (lasted_ns < FLUSH_PERIOD_NS / 5 && bytes < MAX_BUFFER_BYTES)
		bytes *= 2;
	else if (lasted_ns > FLUSH_PERIOD_NS * 3 / 4 && bytes > MIN_BUFFER_BYTES)
		bytes /= 2;
	return bytes;
}

/* Without a buffer CUPTI drops records, and counts them. */
static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
	size_t bytes = next_buffer_bytes();

	*buffer = malloc(bytes);
	*size = *buffer ? bytes : 0;
	*max_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
				 size_t used)
{
	size_t dropped = 0;

	(void)size;
	cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
	pthread_mutex_lock(&lock);
	dropped_count += (int64_t)dropped;
	cupti_clock_read();
	if (used)
		read_buffer(buffer, used);
	pthread_mutex_unlock(&lock);
	free(buffer);
}

static CUptiResult enable(CUpti_ActivityKind kind)
{
	CUptiResult result = cupti.cuptiActivityEnable(kind);

	if (result == CUPTI_SUCCESS && enabled_count < MAX_KINDS)
		enabled[enabled_count++] = kind;
	return result;
}

static void note_refusal(const char *what, CUptiResult result)
{
	if (result != CUPTI_SUCCESS)
		trace_core_note(SEVERITY_WARNING, "cupti-refused", RECORD_NULL,
				"%s are not recorded: CUPTI gave %s", what,
				cupti_result_name(result));
}

static void enable_or_warn(CUpti_ActivityKind kind, const char *what)
{
	note_refusal(what, enable(kind));
}

bool activities_start(void)
{
	CUptiResult result = cupti.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer);

	cupti_clock_read();
	if (result == CUPTI_SUCCESS)
		result = enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
	if (result != CUPTI_SUCCESS) {
		trace_core_give_up(SOURCE_CUDA, "cupti-refused",
				   "CUDA is not traced: CUPTI gave %s; see `trace doctor`",
				   cupti_result_name(result));
		return false;
	}
	if (trace_core_has_option(OPTION_CUDA_WHOLE_GRAPHS))
		enable_or_warn(CUPTI_ACTIVITY_KIND_GRAPH_TRACE, "whole graphs");
	if (trace_core_has_option(OPTION_CUDA_KERNELS_ONLY))
		return true;
	enable_or_warn(CUPTI_ACTIVITY_KIND_MEMCPY, "copies");
	enable_or_warn(CUPTI_ACTIVITY_KIND_MEMCPY2, "copies between devices");
	enable_or_warn(CUPTI_ACTIVITY_KIND_MEMSET, "memsets");
	enable_or_warn(CUPTI_ACTIVITY_KIND_STREAM, "streams");
	if (trace_core_settings()->keep_last_ns)
		trace_core_note(SEVERITY_INFO, "no-allocations", RECORD_NULL,
				"GPU allocations are not recorded under --keep-last, since their "
				"lives would have to be kept from the start");
	else
		enable_or_warn(CUPTI_ACTIVITY_KIND_MEMORY2, "allocations");
	return true;
}

void activities_follow_migrations(void)
{
	const CUpti_ActivityUnifiedMemoryCounterScope scope =
		CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES;
	CUpti_ActivityUnifiedMemoryCounterConfig counters[] = {
		{scope, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, 0, 1},
		{scope, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH, 0, 1},
		{scope, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD, 0, 1},
	};
	static _Atomic bool asked;

	if (atomic_exchange(&asked, true))
		return;

	CUptiResult result = cupti.cuptiActivityConfigureUnifiedMemoryCounter(
		counters, sizeof(counters) / sizeof(*counters));

	if (result == CUPTI_SUCCESS)
		result = enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
	note_refusal("migrations of unified memory", result);
}

static void report(int64_t *count, enum severity severity, const char *code, const char *what)
{
	if (*count)
		trace_core_note(severity, code, severity == SEVERITY_INFO ? RECORD_NULL : *count,
				"%lld records of GPU work %s", (long long)*count, what);
	*count = 0;
}

/* Losses are told as they happen, since the process may be killed. */
static void flush(uint32_t flags)
{
	cupti.cuptiActivityFlushAll(flags);
	pthread_mutex_lock(&lock);
	report(&dropped_count, SEVERITY_WARNING, "gpu-records-dropped",
	       "were dropped by CUPTI, which was short of memory");
	report(&timeless_count, SEVERITY_WARNING, "gpu-work-without-times",
	       "came without times, and are left out: the work had not ended, or a fault erased "
	       "them");
	pthread_mutex_unlock(&lock);
}

void activities_flush(void)
{
	flush(0);
}

void activities_finish(void)
{
	flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	pthread_mutex_lock(&lock);
	report(&orphan_count, SEVERITY_INFO, "gpu-work-without-call",
	       "could not be tied to a call, and have tid 0");
	report(&moved_count, SEVERITY_INFO, "gpu-clock-moved",
	       "were moved later together, as CUPTI had some start before their calls");
	pthread_mutex_unlock(&lock);
}

void activities_disable(void)
{
	while (enabled_count)
		cupti.cuptiActivityDisable(enabled[--enabled_count]);
}
