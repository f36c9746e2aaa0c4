/* What all calls share: the way to the library, nesting, and errors. */
#include "mpi/entry.h"
#include "mpi/event.h"
#include "mpi/objects.h"
#include "mpi/route.h"

enum {
	/* The longest error text of either ABI, and the codes that Open MPI can always word. */
	ERROR_MAX_BYTES = 1024,
	OPEN_MPI_LAST_CLASS = 70,
};

FAST_THREAD_LOCAL struct call_thread call_thread;

/* The routes that are the same for every caller. */
_Atomic function call_traced_routes[CALL_COUNT][2];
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

static bool pass(enum call_id id)
{
	/* The ranks that this one takes down may be traced. */
	if (unlikely(id == CALL_Abort) && !call_thread.is_inside)
		trace_core_settle();
	return false;
}

OUT_OF_LINE bool call_enter_slowly(struct call *call, enum call_id id, word origin)
{
	bool is_pmpi = origin & ORIGIN_PMPI;

	call->next = atomic_load_explicit(&passed_routes[id][is_pmpi], memory_order_relaxed);
	if (call->next)
		return pass(id);

	struct route route =
		route_find(call_infos[id].profiling_name + !is_pmpi, caller_of(origin));
	_Atomic function *known =
		&(route.is_traced ? call_traced_routes : passed_routes)[id][is_pmpi];

	call->next = route.next;
	if (route.is_global && !atomic_load_explicit(known, memory_order_relaxed))
		atomic_store_explicit(known, route.next, memory_order_release);
	if (!route.is_traced)
		return pass(id);
	if (call_thread.is_inside ? !route.is_callback
				  : call_thread.is_in_binding && call_infos[id].is_only_timed)
		return false;
	poll_write_open();
	call_admit(call, id, call_thread.is_inside);
	if (mpi.wants_sites && capture_is_on())
		call->site = site_find(caller_of(origin), is_binding);
	return true;
}

static OUT_OF_LINE void record_error(event_ref event, const char *name, int code)
{
	char message[ERROR_MAX_BYTES] = "";
	int class = error_class(code);
	uint64_t dropped = dropped_parts();
	int length;

	/* The tool interface has codes of its own, and a callback may return any number. Asking
	 * for the text of a bad code, or outside MPI's lifetime, would end the job. */
	if (strncmp(name, "MPI_T_", strlen("MPI_T_")) != 0 && class > 0 &&
	    (mpi.is_mpich || class <= OPEN_MPI_LAST_CLASS) && library_is_running())
		mpi.Error_string((word) class, message, &length);
	record_mpi_error(event, (struct record_mpi_error){code, TEXT(*message ? message : NULL)});
	doubt_if_dropped(event, dropped);
}

int call_leave(struct call *call)
{
	if (unlikely(call->result) && call->event)
		record_error(call->event, call_name(call), call->result);
	event_end(call->event);
	call_thread.is_inside = call->was_inside;
	return call->result;
}

void before_timed(struct call *call)
{
	call_begun(call, record_mpi_call(TEXT_CONSTANT(call_name(call))));
}

/* Some Fortran bindings do a call's work without the C function, and some ask MPI for sizes
 * first. Here the call is recorded once in either case, and those questions are not. */
void call_from_fortran(const char *name, enum call_id id, const void *caller, const word *words)
{
	struct route route = route_find(name, caller);
	bool is_recorded_here = route.is_traced && call_infos[id].is_only_timed;
	bool was_in_binding = call_thread.is_in_binding;
	bool was_inside = call_thread.is_inside;
	struct call call = {.info = &call_infos[id]};

	if (is_recorded_here && !was_in_binding) {
		if (mpi.wants_sites && capture_is_on())
			call.site = site_find(caller, is_binding);
		before_timed(&call);
	}
	/* Only the program calls these names, even from within MPI. */
	call_thread.is_inside = false;
	call_thread.is_in_binding = true;
	route.next(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7],
		   words[8], words[9], words[10], words[11], words[12], words[13]);
	call_thread.is_in_binding = was_in_binding;
	call_thread.is_inside = was_inside;
	event_end(call.event);
}

OUT_OF_LINE void note_no_memory(void)
{
	static atomic_flag is_noted;

	if (!atomic_flag_test_and_set(&is_noted))
		trace_core_note(
			SEVERITY_WARNING, "mpi-no-memory", RECORD_NULL,
			"memory ran out in the MPI collector, so some messages are not matched");
}
