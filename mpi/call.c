/* What all calls share: the way to the library, nesting, errors, and folding of polls. */
#include "mpi/entry.h"
#include "mpi/event.h"
#include "mpi/objects.h"
#include "mpi/route.h"

enum {
	/* The longest error text of either ABI, and the codes that Open MPI can always word. */
	ERROR_MAX_BYTES = 1024,
	OPEN_MPI_LAST_CLASS = 70,
};

static FAST_THREAD_LOCAL struct {
	bool is_inside;
	bool is_in_binding; /* between a Fortran entry of ours and its C call */

	/* A poll's event is written afterwards, unless a callback's call has to follow it. The
	 * owners are compared but never read, since an error handler may have jumped out. */
	const struct call *open_poll;
	const struct call_info *open_info;
	uint64_t open_start;
	const struct call *written_poll;
	event_ref written_event;

	const struct call_info *loop_info;
	event_ref loop_event;
	uint64_t loop_count;
} thread;

/* The routes that are the same for every caller, by whether they are traced. */
static _Atomic function traced_routes[CALL_COUNT][2];
static _Atomic function passed_routes[CALL_COUNT][2];

static const void *caller_of(word origin)
{
	return word_pointer(origin & ~ORIGIN_PMPI);
}

static bool is_binding(const void *address)
{
	return object_defines(address, "pmpi_init_") || object_defines(address, "mpi_init_f08_") ||
	       object_defines(address, "_ZN3MPI4InitEv") || object_defines(address, "PMPI_Init") ||
	       object_defines(address, "MPI_Init");
}

static void write_open_poll(void)
{
	thread.written_event = record_mpi_call_at(
		TEXT_CONSTANT(thread.open_info->profiling_name + 1), thread.open_start);
	thread.written_poll = thread.open_poll;
	thread.open_poll = NULL;
}

static inline bool admit(struct call *call, enum call_id id)
{
	call->info = &call_infos[id];
	call->event = 0;
	call->site = NULL;
	call->comm = NULL;
	call->operation.kind = REQUEST_OTHER;
	call->was_inside = thread.is_inside;
	thread.is_inside = true;
	return true;
}

static bool pass(enum call_id id)
{
	/* The ranks that this one takes down may be traced. */
	if (unlikely(id == CALL_Abort) && !thread.is_inside)
		trace_core_settle();
	return false;
}

static __attribute__((noinline)) bool enter_slowly(struct call *call, enum call_id id, word origin)
{
	bool is_pmpi = origin & ORIGIN_PMPI;
	struct route route =
		route_find(call_infos[id].profiling_name + !is_pmpi, caller_of(origin));
	_Atomic function *known = &(route.is_traced ? traced_routes : passed_routes)[id][is_pmpi];

	call->next = route.next;
	if (route.is_global && !atomic_load_explicit(known, memory_order_relaxed))
		atomic_store_explicit(known, route.next, memory_order_release);
	if (!route.is_traced)
		return pass(id);
	if (thread.is_inside ? !route.is_callback
			     : thread.is_in_binding && call_infos[id].is_only_timed)
		return false;
	if (thread.open_poll)
		write_open_poll();
	admit(call, id);
	if (mpi.wants_sites && capture_is_on())
		call->site = site_find(caller_of(origin), is_binding);
	return true;
}

bool call_enter(struct call *call, enum call_id id, word origin)
{
	bool is_pmpi = origin & ORIGIN_PMPI;

	/* Pairs with the release in enter_slowly(): `mpi` is complete. */
	call->next = atomic_load_explicit(&traced_routes[id][is_pmpi], memory_order_acquire);
	if (likely(call->next && !(thread.is_inside | thread.is_in_binding | mpi.wants_sites)))
		return admit(call, id);
	call->next = atomic_load_explicit(&passed_routes[id][is_pmpi], memory_order_relaxed);
	return call->next && id != CALL_Abort ? false : enter_slowly(call, id, origin);
}

static __attribute__((noinline)) void record_error(const struct call *call)
{
	char message[ERROR_MAX_BYTES] = "";
	int class = error_class(call->result);
	uint64_t dropped = dropped_parts();
	int length;

	/* The tool interface has codes of its own, and a callback may return any number. Asking
	 * for the text of a bad code, or outside MPI's lifetime, would end the job. */
	if (strncmp(call_name(call), "MPI_T_", strlen("MPI_T_")) != 0 && class > 0 &&
	    (mpi.is_mpich || class <= OPEN_MPI_LAST_CLASS) && library_is_running())
		mpi.Error_string((word) class, message, &length);
	record_mpi_error(call->event,
			 (struct record_mpi_error){call->result, TEXT(*message ? message : NULL)});
	doubt_if_dropped(call->event, dropped);
}

int call_leave(struct call *call)
{
	if (unlikely(call->result) && call->event)
		record_error(call);
	event_end(call->event);
	thread.is_inside = call->was_inside;
	return call->result;
}

void before_timed(struct call *call)
{
	call_begun(call, record_mpi_call(TEXT_CONSTANT(call_name(call))));
}

void before_poll(struct call *call)
{
	call->poll_start = capture_is_on() ? ticks_now() : 0;
	if (!call->poll_start) {
		thread.loop_info = NULL;
		return;
	}
	thread.open_poll = call;
	thread.open_info = call->info;
	thread.open_start = call->poll_start;
}

void call_end_poll(struct call *call, bool has_found)
{
	bool may_fold = !has_found && call_succeeded(call) && !mpi.keeps_polls;

	thread.open_poll = NULL;
	if (!call->poll_start)
		return;
	if (unlikely(thread.written_poll == call)) {
		thread.written_poll = NULL;
		call_begun(call, thread.written_event);
	} else if (may_fold && thread.loop_info == call->info &&
		   event_is_latest(thread.loop_event)) {
		event_fold(thread.loop_event, ++thread.loop_count, ticks_now());
	} else {
		call_begun(call,
			   record_mpi_call_at(TEXT_CONSTANT(call_name(call)), call->poll_start));
		thread.loop_info = may_fold ? call->info : NULL;
		thread.loop_event = call->event;
		thread.loop_count = 1;
	}
}

void after_poll(struct call *call, word answer)
{
	call_end_poll(call, call_flag(call, answer));
}

/* Some Fortran bindings do a call's work without the C function, and some ask MPI for sizes
 * first. Here the call is recorded once in either case, and those questions are not. */
void call_from_fortran(const char *name, enum call_id id, const void *caller, const word *words)
{
	struct route route = route_find(name, caller);
	bool is_recorded_here = route.is_traced && call_infos[id].is_only_timed;
	bool was_in_binding = thread.is_in_binding;
	bool was_inside = thread.is_inside;
	struct call call = {.info = &call_infos[id]};

	if (is_recorded_here && !was_in_binding) {
		if (mpi.wants_sites && capture_is_on())
			call.site = site_find(caller, is_binding);
		before_timed(&call);
	}
	/* Only the program calls these names, even from within MPI. */
	thread.is_inside = false;
	thread.is_in_binding = true;
	route.next(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7],
		   words[8], words[9], words[10], words[11], words[12], words[13]);
	thread.is_in_binding = was_in_binding;
	thread.is_inside = was_inside;
	event_end(call.event);
}

void note_no_memory(void)
{
	static atomic_flag is_noted;

	if (!atomic_flag_test_and_set(&is_noted))
		trace_core_note(
			SEVERITY_WARNING, "mpi-no-memory", RECORD_NULL,
			"memory ran out in the MPI collector, so some messages are not matched");
}
