#include "collectors/osrt/calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>

#include "collectors/osrt/backtrace.h"
#include "collectors/osrt/tallies.h"
#include "common/session.h"
#include "record_writers.h"

/* A call that is being made. Its outcome is that of a cancelled one until it returns. */
struct visit {
	struct call *call;
	const raw *arguments;
	int descriptor;
	uint64_t start;
	struct tally_table *table;
	struct tally *tally;
	int64_t bytes;
	int error;
	bool path_is_readable;
};

static struct {
	bool is_on;
	uint64_t threshold_ticks;
	uint64_t backtrace_ticks;
	uint64_t second_ticks;
	/* The core's own calls are not the program's, and some are made under its lock. */
	uintptr_t core_start;
	uintptr_t core_bytes;
} osrt;

/* Set only around our own work, never during the call: a handler may leave that by longjmp. */
static FAST_THREAD_LOCAL bool is_busy;

libc_function call_find_next(struct call *call)
{
	int saved_errno = errno;
	void *_Atomic *target = optional_target(call->symbol);
	void *address = target ? *target : NULL;
	libc_function next;

	/* Before glibc 2.36, RTLD_NEXT gives the oldest version. */
	if (!target && strncmp(call->symbol, "pthread_cond_", strlen("pthread_cond_")) == 0)
		address = dlvsym(RTLD_NEXT, call->symbol, "GLIBC_2.3.2");
	if (!target && !address)
		address = dlsym(RTLD_NEXT, call->symbol);
	memcpy(&next, &address, sizeof(next));
	atomic_store(&call->next, next);
	errno = saved_errno;
	return next;
}

static int find_core(struct dl_phdr_info *object, size_t size, void *address)
{
	(void)size;
	for (int index = 0; index < object->dlpi_phnum; index++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && (uintptr_t)address - start < segment->p_memsz) {
			osrt.core_start = start;
			osrt.core_bytes = segment->p_memsz;
			return 1;
		}
	}
	return 0;
}

static uint64_t ticks_of(int64_t ns)
{
	return (uint64_t)((double)ns / trace_core_session()->ns_per_tick);
}

void calls_start(void)
{
	if (!trace_core_wants(SOURCE_OSRT))
		return;

	const struct system_settings *settings = &trace_core_settings()->system;
	/* The first writer makes the core's thread key. Only an early key never allocates. */
	struct writer *writer = writer_enter(NEED_FACT);

	if (writer)
		writer_leave(writer);
	dl_iterate_phdr(find_core, (void *)trace_core_wants);
	tallies_start_process();
	pthread_atfork(NULL, NULL, tallies_start_process);
	osrt.threshold_ticks = ticks_of(settings->osrt_threshold_ns);
	osrt.backtrace_ticks = settings->osrt_backtrace_ns >= 0 && backtrace_start()
				       ? ticks_of(settings->osrt_backtrace_ns)
				       : UINT64_MAX;
	osrt.second_ticks = ticks_of(NS_PER_S);
	osrt.is_on = true;
}

static void *as_pointer(raw value)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it was passed as one. */
	return (void *)value;
}

/* Not fileno(), which sets errno for a stream in memory. */
static int descriptor_of_stream(raw stream)
{
	return stream ? ((const FILE *)as_pointer(stream))->_fileno : -1;
}

static int descriptor_of(const struct call *call, const raw *arguments)
{
	if (call->subject == ON_STREAM)
		return descriptor_of_stream(arguments[call->argument]);
	return call->subject == ON_DESCRIPTOR ? (int)arguments[call->argument] : -1;
}

static int64_t address_of(const struct visit *visit)
{
	return visit->call->subject == ON_ADDRESS ? visit->arguments[0] : RECORD_NULL;
}

static void set_busy(bool busy)
{
	atomic_signal_fence(memory_order_seq_cst);
	is_busy = busy;
	atomic_signal_fence(memory_order_seq_cst);
}

/* Whether a signal handler has interrupted our own work, or the core's. */
static bool is_reentered(void)
{
	const struct writer *writer = trace_core_writer;

	return is_busy || (writer && writer->busy);
}

/* Leaves `start` 0 if the call is not to be recorded. */
static void visit_begin(struct visit *visit)
{
	if (unlikely(is_reentered())) {
		trace_core_count_dropped();
		return;
	}

	int saved_errno = errno;

	set_busy(true);
	/* A child that only closes descriptors before its exec is not worth a ring. */
	visit->table = tallies_of_thread(!visit->call->closes);
	if (visit->table)
		visit->tally = tally_for_descriptor(visit->table, visit->call, visit->descriptor);
	if (visit->tally) {
		visit->table->pending_tally = (uint64_t)(visit->tally - visit->table->tallies);
		visit->table->pending_address = address_of(visit);
		visit->start = ticks_now();
		/* Pairs with the acquire in report_pending(), for the two fields above. */
		atomic_store_explicit(&visit->table->pending_start, visit->start,
				      memory_order_release);
	}
	set_busy(false);
	errno = saved_errno;
}

static void record_visit(const struct visit *visit, const struct tally *tally, uint64_t end)
{
	struct text name = TEXT_CONSTANT(visit->call->name);
	struct text path = TEXT(tally_text(visit->table, tally->path_at));
	int64_t error = visit->error ? visit->error : RECORD_NULL;
	event_ref event;

#define RECORD_AS(type)                                                                            \
	record_##type(name, (struct record_##type){path, visit->bytes, error, address_of(visit)},  \
		      visit->start, end, tally->tid)

	if (visit->call->type == TYPE_OSRT_IO)
		event = RECORD_AS(osrt_io);
	else if (visit->call->type == TYPE_OSRT_LOCK)
		event = RECORD_AS(osrt_lock);
	else
		event = RECORD_AS(osrt_wait);
	if (event && end - visit->start >= osrt.backtrace_ticks)
		backtrace_take(event);
}

/* The tally from before the call will not do if the call opened a file, has a path that only now
 * is known to be readable, or was interrupted by a handler that made calls of its own. */
static struct tally *final_tally(struct visit *visit)
{
	const struct call *call = visit->call;
	struct tally_table *table = tallies_of_thread(true);
	bool is_undisturbed =
		table == visit->table &&
		atomic_load_explicit(&table->pending_start, memory_order_relaxed) == visit->start;

	visit->table = table;
	if (!table)
		return NULL;
	/* Before the event is written, so that the recorder never sees both. */
	atomic_store_explicit(&table->pending_start, 0, memory_order_release);
	if (call->subject == ON_PATH && visit->descriptor < 0)
		return tally_for_path(table, call,
				      visit->path_is_readable
					      ? as_pointer(visit->arguments[call->argument])
					      : NULL);
	if (is_undisturbed && call->subject != ON_PATH)
		return visit->tally;
	return tally_for_descriptor(table, call, visit->descriptor);
}

static void visit_end(struct visit *visit)
{
	if (!visit->start)
		return;

	uint64_t end = ticks_now();
	int saved_errno = errno;

	set_busy(true);

	struct tally *tally = final_tally(visit);

	if (tally && end - visit->start < osrt.threshold_ticks) {
		tally->calls++;
		tally->ticks += (int64_t)(end - visit->start);
		tally->bytes += visit->bytes > 0 ? visit->bytes : 0;
		tally->errors += visit->error != 0;
	} else if (tally && !is_unknown_child()) {
		record_visit(visit, tally, end);
	}
	if (tally && (int64_t)(end - visit->table->started_ticks) > (int64_t)osrt.second_ticks &&
	    !is_unknown_child())
		tallies_flush(visit->table);
	set_busy(false);
	errno = saved_errno;
}

/* The end of a file is no error. */
static bool stream_failed(const struct visit *visit)
{
	return ferror_unlocked(as_pointer(visit->arguments[visit->call->argument]));
}

static void read_result(struct visit *visit, raw result)
{
	const struct call *call = visit->call;
	const char *text = as_pointer(visit->arguments[0]);
	bool failed = (int)result < 0;

	switch (call->result) {
	case GIVES_NOTHING:
	case GIVES_ERROR:
		visit->error = call->result == GIVES_ERROR ? (int)result : 0;
		return;
	case GIVES_SIZE:
		failed = result < 0 && (call->subject != ON_STREAM || stream_failed(visit));
		visit->bytes = result < 0 ? 0 : result;
		break;
	case GIVES_INT_SIZE:
		visit->bytes = failed ? 0 : (int)result;
		break;
	case GIVES_ITEMS:
		failed = result < visit->arguments[call->extra + 1] && stream_failed(visit);
		visit->bytes = result * visit->arguments[call->extra];
		break;
	case GIVES_LINE:
		failed = !result && stream_failed(visit);
		visit->bytes = result ? (int64_t)strlen(text) : 0;
		break;
	case GIVES_STATUS_OF_LINE:
		visit->bytes = failed ? 0 : (int64_t)strlen(text);
		break;
	case GIVES_CHARACTER:
		visit->bytes = !failed;
		break;
	case GIVES_FIELDS:
		failed = failed && stream_failed(visit);
		break;
	case GIVES_STREAM:
		failed = !result;
		break;
	default:
		break;
	}
	visit->error = failed ? errno : 0;
	/* With these, the kernel may have given up before it read the path. */
	visit->path_is_readable = visit->error != EFAULT && visit->error != EINVAL &&
				  visit->error != ENOSYS && visit->error != EPERM;
}

static void follow_descriptors(struct visit *visit, raw result)
{
	const struct call *call = visit->call;

	if (call->closes)
		descriptor_changed(visit->descriptor);
	if (call->result != GIVES_DESCRIPTOR && call->result != GIVES_STREAM)
		return;

	int opened = call->result == GIVES_STREAM ? descriptor_of_stream(result) : (int)result;

	if (opened >= 0)
		descriptor_changed(opened);
	if (call->subject == ON_PATH)
		visit->descriptor = opened;
}

raw call_timed(struct call *call, const raw arguments[6], const void *caller)
{
	libc_function next = call_next(call);

	if (unlikely(!next)) {
		errno = ENOSYS;
		return call->result == GIVES_ERROR ? ENOSYS : -1;
	}
	if (!osrt.is_on || (uintptr_t)caller - osrt.core_start < osrt.core_bytes)
		return next(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
			    arguments[5]);

	/* The cleanup also runs when cancellation or an exception unwinds through the call. */
	__attribute__((cleanup(visit_end))) struct visit visit = {
		.call = call,
		.arguments = arguments,
		.descriptor = descriptor_of(call, arguments),
		.bytes = RECORD_NULL,
		.error = ECANCELED,
	};

	if (capture_is_on())
		visit_begin(&visit);

	raw result = next(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
			  arguments[5]);

	read_result(&visit, result);
	follow_descriptors(&visit, result);
	return result;
}

void call_counted(const struct call *call, const raw arguments[6], int64_t bytes)
{
	if (!osrt.is_on || !capture_is_on())
		return;
	if (unlikely(is_reentered())) {
		trace_core_count_dropped();
		return;
	}

	int saved_errno = errno;

	set_busy(true);

	struct tally_table *table = tallies_of_thread(true);
	struct tally *tally =
		table ? tally_for_descriptor(table, call, descriptor_of(call, arguments)) : NULL;

	if (tally) {
		tally->calls++;
		tally->bytes += bytes;
	}
	set_busy(false);
	errno = saved_errno;
}
