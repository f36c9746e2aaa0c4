/* What all calls share: the way to the library, nesting, and errors. */
#include "mpi/entry.h"
#include "mpi/event.h"
#include "mpi/nesting.h"

enum {
	/* The longest error text of any ABI, and the codes that Open MPI can always word. */
	ERROR_MAX_BYTES = 1024,
	OPEN_MPI_LAST_CLASS = 70,
	ERROR_OTHER = 16, /* MPI_ERR_OTHER in Open MPI, and an error in any library */
};

FAST_THREAD_LOCAL struct call_thread call_thread;

static const void *caller_of(word origin)
{
	return word_pointer(origin & (((word)1 << ORIGIN_ROUTE_SHIFT) - 1));
}

static bool is_binding(const void *address)
{
	struct object object = object_at(address);

	return *object.path &&
	       (object_defines(&object, "pmpi_init_") || object_defines(&object, "mpi_init_f08_") ||
		object_defines(&object, "_ZN3MPI4InitEv") || object_defines(&object, "PMPI_Init") ||
		object_defines(&object, "MPI_Init"));
}

static bool pass(enum call_id id)
{
	/* The ranks that this one takes down may be traced. */
	if (unlikely(id == CALL_Abort) && !call_thread.innermost)
		trace_core_settle();
	return false;
}

OUT_OF_LINE bool call_enter_slowly(struct call *call, enum call_id id, word origin)
{
	int route = (int)(origin >> ORIGIN_ROUTE_SHIFT);
	const char *name = call_infos[id].profiling_name + !(route % 2);

	call->next = route_target(id, route);
	if (!route_is_traced(id, route))
		return pass(id);
	if (call_thread.innermost ? !is_callback(name, caller_of(origin))
				  : call_thread.binding && call_infos[id].is_only_timed)
		return false;
	poll_write_open();
	call_admit(call, id, call_thread.innermost);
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
	path_end_call(call->event);
	return call->result;
}

static void record_abandoned(event_ref event)
{
	uint64_t dropped = dropped_parts();

	if (event)
		record_mpi_error(event,
				 (struct record_mpi_error){
					 RECORD_NULL, TEXT("left by an exception or a longjmp")});
	doubt_if_dropped(event, dropped);
	event_end(event);
}

OUT_OF_LINE void frame_abandon(const struct frame *frame)
{
	struct call *call = frame->call;

	call_thread.innermost = frame->outer;
	if (call) {
		call->result = ERROR_OTHER;
		call->info->abandon(call);
	}
	record_abandoned(call ? call->event : frame->event);
}

void before_timed(struct call *call)
{
	call_begun(call, record_mpi_call(TEXT_CONSTANT(call_name(call))));
	if (unlikely(!call->event))
		missed_mpi_call(call->info);
}

struct binding {
	struct binding *outer;
	struct frame *outer_frame;
	event_ref event;
	bool is_running;
};

static void leave_binding(struct binding *binding)
{
	if (binding->is_running)
		record_abandoned(binding->event);
	else
		path_end_call(binding->event);
	call_thread.binding = binding->outer;
	call_thread.innermost = binding->outer_frame;
}

/* Some Fortran bindings do a call's work without the C function, and some ask MPI for sizes
 * first. Here the call is recorded once in either case, and those questions are not. */
void call_from_fortran(function next, enum call_id id, const void *caller, const word *words)
{
	struct call call = {.info = &call_infos[id]};

	if (call_infos[id].is_only_timed && !call_thread.binding && fortran_is_traced()) {
		if (mpi.wants_sites && capture_is_on())
			call.site = site_find(caller, is_binding);
		before_timed(&call);
		path_begin_call(call.event, PATH_PLACE(caller));
	}

	__attribute__((cleanup(leave_binding))) struct binding binding = {
		call_thread.binding, call_thread.innermost, call.event, true};

	/* Only the program calls these names, even from within MPI. */
	call_thread.innermost = NULL;
	call_thread.binding = &binding;
	next(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7],
	     words[8], words[9], words[10], words[11], words[12], words[13]);
	binding.is_running = false;
}

void calls_abandon_between(word low, word high)
{
	for (;;) {
		const struct frame *frame = call_thread.innermost;
		word address = frame ? (word)frame : (word)call_thread.binding;

		if (address < low || address >= high)
			return;
		if (frame)
			frame_abandon(frame);
		else
			leave_binding(call_thread.binding);
	}
}

OUT_OF_LINE void note_no_memory(void)
{
	static atomic_flag is_noted;

	if (!atomic_flag_test_and_set(&is_noted))
		trace_core_note(
			SEVERITY_WARNING, "mpi-no-memory", RECORD_NULL,
			"memory ran out in the MPI collector, so some messages are not matched");
}
