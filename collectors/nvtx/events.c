/* Marks, ranges, and waits for the program's own locks. The id of a started range is its event. */
#include <math.h>

#include "collectors/nvtx/filter.h"
#include "collectors/nvtx/handlers.h"
#include "collectors/nvtx/messages.h"
#include "collectors/nvtx/stacks.h"
#include "collectors/nvtx/trigger.h"
#include "record_writers.h"

enum shape {
	SHAPE_MARK,
	SHAPE_START,
	SHAPE_PUSH,
};

struct user_lock {
	const char *domain;
	const char *name;
};

static FAST_THREAD_LOCAL event_ref acquiring;

static void add_payload(event_ref event, const struct event_attributes *attributes)
{
	struct record_nvtx_payload payload = {attributes->payload_type, RECORD_NULL, NAN};

	switch (attributes->payload_type) {
	case PAYLOAD_UINT64:
	case PAYLOAD_INT64:
		payload.int_value = attributes->payload.int64;
		break;
	case PAYLOAD_UINT32:
		payload.int_value = attributes->payload.uint32;
		break;
	case PAYLOAD_INT32:
		payload.int_value = attributes->payload.int32;
		break;
	case PAYLOAD_DOUBLE:
		payload.real_value = attributes->payload.real64;
		break;
	case PAYLOAD_FLOAT:
		payload.real_value = attributes->payload.real32;
		break;
	default:
		return; /* an extension's, which got its note */
	}
	record_nvtx_payload(event, payload);
}

/* `version` and `size` are not checked: many programs leave them 0, and NVTX has had one layout. */
WRITER_INLINE event_ref add_event(enum shape shape, const char *domain_name,
				  const struct event_attributes *attributes)
{
	static const struct event_attributes none;

	if (!capture_is_on() || !domain_is_kept(domain_name))
		return 0;
	if (!attributes)
		attributes = &none;

	AUTO_MESSAGE name = message_text(attributes->message);
	struct text domain = TEXT_CONSTANT(domain_name);
	int64_t category = attributes->category ? attributes->category : RECORD_NULL;
	int64_t color = attributes->color_type == COLOR_ARGB ? attributes->color : RECORD_NULL;
	event_ref event;

	if (shape == SHAPE_MARK)
		event = record_nvtx_mark(name.text,
					 (struct record_nvtx_mark){domain, category, color});
	else if (shape == SHAPE_START)
		event = record_nvtx_start(name.text,
					  (struct record_nvtx_start){domain, category, color});
	else
		event = record_nvtx_push(name.text,
					 (struct record_nvtx_push){domain, category, color});
	if (attributes->payload_type)
		add_payload(event, attributes);
	return event;
}

#define ONLY_MESSAGE(type, name) (&(struct event_attributes){.message = {type, name}})

void on_domain_mark(const char *domain, const struct event_attributes *attributes)
{
	add_event(SHAPE_MARK, domain, attributes);
}

void on_mark_ex(const struct event_attributes *attributes)
{
	on_domain_mark(NULL, attributes);
}

void on_mark(const char *name)
{
	on_mark_ex(ONLY_MESSAGE(MESSAGE_ASCII, name));
}

void on_mark_wide(const wchar_t *name)
{
	on_mark_ex(ONLY_MESSAGE(MESSAGE_WIDE, name));
}

uint64_t on_domain_start(const char *domain, const struct event_attributes *attributes)
{
	bool opens = trigger_is_set() && attributes && trigger_opens(domain, attributes->message);
	event_ref range = add_event(SHAPE_START, domain, attributes);

	if (opens)
		trigger_await_end(range);
	return range;
}

uint64_t on_start_ex(const struct event_attributes *attributes)
{
	return on_domain_start(NULL, attributes);
}

uint64_t on_start(const char *name)
{
	return on_start_ex(ONLY_MESSAGE(MESSAGE_ASCII, name));
}

uint64_t on_start_wide(const wchar_t *name)
{
	return on_start_ex(ONLY_MESSAGE(MESSAGE_WIDE, name));
}

void on_end(uint64_t range)
{
	event_end(range);
	if (trigger_is_set())
		trigger_ended(range);
}

void on_domain_end(const char *domain, uint64_t range)
{
	(void)domain;
	on_end(range);
}

int on_domain_push(const char *domain, const struct event_attributes *attributes)
{
	struct stack *stack = stack_of(domain);

	if (trigger_is_set() && attributes && trigger_opens(domain, attributes->message))
		trigger_await_pop(stack);
	return stack_push(stack, add_event(SHAPE_PUSH, domain, attributes));
}

int on_push_ex(const struct event_attributes *attributes)
{
	return on_domain_push(NULL, attributes);
}

int on_push(const char *name)
{
	if (trigger_is_set() || unlikely(domain_filter))
		return on_push_ex(ONLY_MESSAGE(MESSAGE_ASCII, name));

	struct stack *stack = stack_of(NULL);

	return stack_push(stack, record_nvtx_plain_push(TEXT(name)));
}

int on_push_wide(const wchar_t *name)
{
	return on_push_ex(ONLY_MESSAGE(MESSAGE_WIDE, name));
}

int on_domain_pop(const char *domain)
{
	struct stack *stack = stack_of(domain);
	int level = stack_pop(stack);

	if (trigger_is_set())
		trigger_popped(stack);
	return level;
}

int on_pop(void)
{
	return trigger_is_set() ? on_domain_pop(NULL) : stack_pop(stack_of(NULL));
}

struct user_lock *on_lock_create(const char *domain, const struct lock_attributes *attributes)
{
	struct user_lock *lock = attributes ? malloc(sizeof(*lock)) : NULL;

	if (!lock)
		return NULL;

	AUTO_MESSAGE name =
		message_text((struct message){attributes->message_type, attributes->message});

	*lock = (struct user_lock){domain, string_register(name.text.chars)};
	return lock;
}

void on_lock_destroy(struct user_lock *lock)
{
	free(lock);
}

void on_acquire_start(const struct user_lock *lock)
{
	if (lock && domain_is_kept(lock->domain))
		acquiring = record_nvtx_acquire(
			TEXT_CONSTANT(lock->name),
			(struct record_nvtx_acquire){TEXT_CONSTANT(lock->domain)});
}

void on_acquire_success(const struct user_lock *lock)
{
	(void)lock;
	event_end(acquiring);
	acquiring = 0;
}

void on_acquire_failed(const struct user_lock *lock)
{
	on_acquire_success(lock);
	if (lock && domain_is_kept(lock->domain))
		record_nvtx_acquire_failed(
			TEXT_CONSTANT(lock->name),
			(struct record_nvtx_acquire_failed){TEXT_CONSTANT(lock->domain)});
}

void on_releasing(const struct user_lock *lock)
{
	if (lock && domain_is_kept(lock->domain))
		record_nvtx_release(TEXT_CONSTANT(lock->name),
				    (struct record_nvtx_release){TEXT_CONSTANT(lock->domain)});
}
