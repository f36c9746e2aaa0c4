/* The OpenACC collector. The runtime loads it through ACC_PROFLIB, and calls back on the program's
 * thread at the start and end of each construct. It is preloaded too, for GCC's waits. */
#include <dlfcn.h>
#include <stdarg.h>

#include "collectors/core/intercept.h"
#include "collectors/openacc/entry.h"
#include "collectors/sites/sites.h"

enum {
	MAX_DEPTH = 64,
};

struct open_events {
	unsigned depth;
	event_ref events[MAX_DEPTH];
};

/* Constructs nest within one call of the runtime. Data regions last from one call to another. */
static FAST_THREAD_LOCAL struct open_events constructs, regions;
static FAST_THREAD_LOCAL const void *outermost_site;

static void push(struct open_events *open, event_ref event)
{
	static atomic_flag noted = ATOMIC_FLAG_INIT;

	if (open->depth < MAX_DEPTH)
		open->events[open->depth] = event;
	else if (!atomic_flag_test_and_set(&noted))
		trace_core_note(SEVERITY_WARNING, "openacc-ends-lost", RECORD_NULL,
				"OpenACC regions nested more than %d deep have no end", MAX_DEPTH);
	open->depth++;
	trace_core_operation = constructs.depth ? constructs.events[0] : 0;
}

static void pop(struct open_events *open)
{
	if (open->depth && --open->depth < MAX_DEPTH)
		event_end(open->events[open->depth]);
	trace_core_operation = constructs.depth ? constructs.events[0] : 0;
}

static bool is_in_runtime(const void *address)
{
	Dl_info home;

	return dladdr(address, &home) &&
	       (strstr(home.dli_fname, "/libgomp") || strstr(home.dli_fname, "/libacc"));
}

static void add_place(event_ref event, const struct acc_prof_info *info)
{
	if (info->file)
		record_openacc_source(event,
				      (struct record_openacc_source){TEXT(info->file), info->line,
								     TEXT(info->function)});
	else
		site_record(event, outermost_site);
}

static bool is_of_region(const struct acc_event_info *details)
{
	return details->construct == ACC_CONSTRUCT_DATA ||
	       details->construct == ACC_CONSTRUCT_HOST_DATA;
}

/* All kinds have the same fields. */
#define BEGIN(kind, name, info)                                                                    \
	record_openacc_##kind(                                                                     \
		TEXT_CONSTANT(name),                                                               \
		(struct record_openacc_##kind){(info)->async < 0 ? RECORD_NULL : (info)->async,    \
					       (info)->device_type == ACC_DEVICE_HOST})

static event_ref begin_launch(const struct acc_prof_info *info,
			      const struct acc_event_info *details)
{
	event_ref event = BEGIN(launch, "launch", info);

	record_openacc_kernel(
		event, (struct record_openacc_kernel){TEXT(details->launch.kernel),
						      (int64_t)details->launch.gangs,
						      (int64_t)details->launch.workers,
						      (int64_t)details->launch.vector_length});
	return event;
}

static event_ref begin_transfer(const struct acc_prof_info *info,
				const struct acc_event_info *details)
{
	event_ref event = BEGIN(transfer, info->event == ACC_UPLOAD ? "upload" : "download", info);

	record_openacc_bytes(event, (struct record_openacc_bytes){TEXT(details->data.variable),
								  (int64_t)details->data.bytes});
	return event;
}

static event_ref begin(const struct acc_prof_info *info, const struct acc_event_info *details)
{
	switch (info->event) {
	case ACC_DEVICE_INIT:
		return BEGIN(device, "init", info);
	case ACC_DEVICE_SHUTDOWN:
		return BEGIN(device, "shutdown", info);
	case ACC_ENTER_DATA:
		return BEGIN(data, "enter data", info);
	case ACC_EXIT_DATA:
		return BEGIN(data, "exit data", info);
	case ACC_UPDATE:
		return BEGIN(data, "update", info);
	case ACC_COMPUTE:
		return BEGIN(compute,
			     details->construct == ACC_CONSTRUCT_KERNELS  ? "kernels"
			     : details->construct == ACC_CONSTRUCT_SERIAL ? "serial"
									  : "parallel",
			     info);
	case ACC_LAUNCH:
		return begin_launch(info, details);
	case ACC_WAIT:
		return BEGIN(wait, "wait", info);
	default:
		return begin_transfer(info, details);
	}
}

static void on_start(struct acc_prof_info *info, struct acc_event_info *details, void *api)
{
	(void)api;
	if (!constructs.depth)
		outermost_site =
			!info->file && capture_is_on() ? site_find(NULL, is_in_runtime) : NULL;
	if (info->event == ACC_ENTER_DATA && is_of_region(details)) {
		event_ref region = BEGIN(
			region, details->construct == ACC_CONSTRUCT_DATA ? "data" : "host_data",
			info);

		add_place(region, info);
		push(&regions, region);
	}

	event_ref event = begin(info, details);

	add_place(event, info);
	push(&constructs, event);
}

static void on_end(struct acc_prof_info *info, struct acc_event_info *details, void *api)
{
	(void)api;
	pop(&constructs);
	if (info->event == ACC_EXIT_DATA + 1 && is_of_region(details))
		pop(&regions);
}

void trace_openacc_register(acc_registrar *add)
{
	static const enum acc_event starts[] = {
		ACC_DEVICE_INIT, ACC_DEVICE_SHUTDOWN, ACC_ENTER_DATA, ACC_EXIT_DATA, ACC_UPDATE,
		ACC_COMPUTE,	 ACC_LAUNCH,	      ACC_UPLOAD,     ACC_DOWNLOAD,  ACC_WAIT,
	};
	/* A runtime may ask twice. */
	static acc_registrar *known;

	if (!trace_core_wants(SOURCE_OPENACC) || add == known)
		return;
	known = add;
	for (size_t index = 0; index < sizeof(starts) / sizeof(*starts); index++) {
		add(starts[index], on_start, ACC_REGISTER);
		add(starts[index] + 1, on_end, ACC_REGISTER);
	}
}

typedef void wait_function(int async, int queue_count, ...);

/* GCC's code for a wait directive, of which libgomp sends no event. The queues are waited for one
 * by one, as libgomp does itself, since C cannot pass a variable list on. */
static void record_wait(wait_function *wait_for, int async, int queue_count, va_list queues)
{
	bool is_traced = trace_core_wants(SOURCE_OPENACC);

	for (int index = 0; index == 0 || index < queue_count; index++) {
		struct acc_prof_info info = {.event = ACC_WAIT,
					     .async = queue_count ? va_arg(queues, int) : -1};

		if (is_traced)
			on_start(&info, NULL, NULL);
		wait_for(async, queue_count != 0, (int)info.async);
		if (is_traced)
			pop(&constructs);
	}
}

/* Each of Python's wheels may bring a libgomp. */
static wait_function *targets[16];

#define WRAP(copy, ...)                                                                            \
	static void wrap_##copy(int async, int queue_count, ...)                                   \
	{                                                                                          \
		va_list queues;                                                                    \
                                                                                                   \
		va_start(queues, queue_count);                                                     \
		record_wait(targets[copy], async, queue_count, queues);                            \
		va_end(queues);                                                                    \
	}
#define WRAPPERS(copy, ...) {wrap_##copy},

COPIES_16(WRAP, )

static const char *const wrapped[] = {"GOACC_wait"};
static void *const wrappers[][1] = {COPIES_16(WRAPPERS, )};
static const struct interception waits = {
	INTERCEPTION_OF(SOURCE_OPENACC, wrapped, wrappers, targets)};

INTERCEPT(&waits);
