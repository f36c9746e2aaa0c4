/* Fills NVTX's tables. Each executable or library that includes NVTX's headers has its own, and
 * asks once. */
#include "collectors/nvtx/entry.h"
#include "collectors/nvtx/filter.h"
#include "collectors/nvtx/handlers.h"
#include "collectors/nvtx/messages.h"

#define SLOT(function) ((nvtx_function)(function))
#define NAMERS(thing) SLOT(on_name_##thing), SLOT(on_name_##thing##_wide)

enum {
	MAX_SLOTS = 15,
};

/* In the order of NVTX's callback ids, from 1. NVTX makes an empty slot do nothing. */
static const nvtx_function handlers[][MAX_SLOTS] = {
	[MODULE_CORE] = {SLOT(on_mark_ex), SLOT(on_mark), SLOT(on_mark_wide), SLOT(on_start_ex),
			 SLOT(on_start), SLOT(on_start_wide), SLOT(on_end), SLOT(on_push_ex),
			 SLOT(on_push), SLOT(on_push_wide), SLOT(on_pop), SLOT(on_category),
			 SLOT(on_category_wide), NAMERS(thread)},
	[MODULE_CUDA] = {NAMERS(device), NAMERS(context), NAMERS(stream), NAMERS(event)},
	[MODULE_OPENCL] = {NAMERS(cl_device), NAMERS(cl_context), NAMERS(cl_queue),
			   NAMERS(cl_memory), NAMERS(cl_sampler), NAMERS(cl_program),
			   NAMERS(cl_event)},
	[MODULE_CUDA_RUNTIME] = {NAMERS(device), NAMERS(stream), NAMERS(event)},
	[MODULE_DOMAINS] = {SLOT(on_domain_mark), SLOT(on_domain_start), SLOT(on_domain_end),
			    SLOT(on_domain_push), SLOT(on_domain_pop), SLOT(on_resource_create),
			    NULL, SLOT(on_domain_category), SLOT(on_domain_category_wide),
			    SLOT(on_register), SLOT(on_register_wide), SLOT(string_register),
			    SLOT(on_domain_create_wide)},
	[MODULE_LOCKS] = {SLOT(on_lock_create), SLOT(on_lock_destroy), SLOT(on_acquire_start),
			  SLOT(on_acquire_failed), SLOT(on_acquire_success), SLOT(on_releasing)},
};

__attribute__((constructor)) static void check_injection(void)
{
	trace_core_check_injection(SOURCE_NVTX, "NVTX", "NVTX_INJECTION64_PATH");
}

/* Returning 0 leaves all of NVTX doing nothing, as it does untraced. */
int trace_nvtx_inject(const void *(*get_export_table)(uint32_t id))
{
	const struct callbacks_table *callbacks = get_export_table(EXPORT_TABLE_CALLBACKS);

	if (!callbacks || !trace_core_wants(SOURCE_NVTX))
		return 0;
	filter_start();
	for (enum nvtx_module module = MODULE_CORE; module <= MODULE_LOCKS; module++) {
		nvtx_function **slots;
		unsigned count;

		if (!callbacks->get_slots(module, &slots, &count))
			continue;
		/* Releases differ on whether `count` includes slot 0; a table ends with NULL. */
		for (unsigned id = 1; id <= count && id <= MAX_SLOTS && slots[id]; id++)
			if (handlers[module][id - 1])
				*slots[id] = handlers[module][id - 1];
	}
	return 1;
}

/* These events have their names in their payloads, which are not read. They are recorded all the
 * same, since a program may begin a range in one way and end it in the other. */
static const struct event_attributes unread = {.message = {MESSAGE_ASCII, "[structured payload]"}};

static void on_payload_mark(const char *domain)
{
	on_domain_mark(domain, &unread);
}

static int on_payload_push(const char *domain)
{
	return on_domain_push(domain, &unread);
}

static uint64_t on_payload_start(const char *domain)
{
	return on_domain_start(domain, &unread);
}

static bool take_payload_events(const struct extension *extension)
{
	static const nvtx_function events[] = {SLOT(on_payload_mark), SLOT(on_payload_push),
					       SLOT(on_domain_pop), SLOT(on_payload_start),
					       SLOT(on_domain_end)};

	if (extension->module != EXTENSION_PAYLOAD || !extension->segment_count ||
	    extension->segments->slot_count <
		    PAYLOAD_FIRST_EVENT_SLOT + sizeof(events) / sizeof(*events))
		return false;
	memcpy(extension->segments->slots + PAYLOAD_FIRST_EVENT_SLOT, events, sizeof(events));
	return true;
}

/* After 1 for the payload extension, nvtxDomainIsEnabled says yes. */
int trace_nvtx_inject_extension(const struct extension *extension)
{
	static const char *const names[] = {"an unknown", "the memory", "the structured payload",
					    "an unknown", "the counter"};
	static _Atomic uint32_t noted;
	unsigned module =
		extension->module < sizeof(names) / sizeof(*names) ? extension->module : 0;

	if (!trace_core_wants(SOURCE_NVTX))
		return 0;
	if (!(atomic_fetch_or(&noted, 1U << module) & 1U << module))
		trace_core_note(SEVERITY_INFO, "nvtx-extension", RECORD_NULL,
				"the program uses %s extension of NVTX, whose data is not recorded",
				names[module]);
	return take_payload_events(extension);
}
