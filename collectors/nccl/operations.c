#include "collectors/nccl/operations.h"

#include <stdlib.h>

#include "collectors/sites/call_paths.h"
#include "record_writers.h"

FAST_THREAD_LOCAL bool is_in_wrapper;

static FAST_THREAD_LOCAL struct {
	unsigned depth;
	event_ref start;
} group;

static int64_t unless_none(int value)
{
	return value == NONE ? RECORD_NULL : value;
}

/* NCCL lets one thread at a time use a communicator. It discards empty collectives. */
static int64_t take_number(struct communicator *communicator, struct operation operation)
{
	if (communicator->id == RECORD_NULL || communicator->size < 0)
		return RECORD_NULL;
	if (operation.flow == FLOW_COLLECTIVE)
		return operation.count ? communicator->collectives++ : RECORD_NULL;
	if (!communicator->messages)
		communicator->messages =
			calloc((size_t)communicator->size, sizeof(*communicator->messages));
	if (!communicator->messages || operation.peer < 0 || operation.peer >= communicator->size)
		return RECORD_NULL;
	return communicator->messages[operation.peer][operation.flow == FLOW_SEND]++;
}

event_ref operation_begin(struct communicator *communicator, struct operation operation,
			  event_ref group_start)
{
	struct record_nccl_operation fields = {
		.group_start = group_start,
		.comm_id = communicator->id,
		.comm_rank = unless_none(communicator->rank),
		.comm_size = unless_none(communicator->size),
		.count = (int64_t)operation.count,
		.datatype = unless_none(operation.datatype),
		.reduction = unless_none(operation.reduction),
		.peer = unless_none(operation.peer),
	};
	event_ref event = record_nccl_operation(TEXT_CONSTANT(operation.name), fields);
	int64_t number = take_number(communicator, operation);

	if (number != RECORD_NULL)
		record_nccl_number(event, (struct record_nccl_number){number});
	/* The call returns at once, so nothing shows which one the GPU will be stuck in. An odd one
	 * is often of a new size. */
	if (event && (path_is_due_before((uintptr_t)operation.name + 64 * operation.count +
					 (uintptr_t)operation.datatype) ||
		      path_is_paid_for()))
		path_record(event, NULL);
	return event;
}

event_ref group_begin(const char *name)
{
	event_ref event = record_nccl_call(TEXT_CONSTANT(name));

	if (group.depth++ == 0)
		group.start = event;
	return event;
}

event_ref group_begin_end(const char *name)
{
	bool launches = group.depth && --group.depth == 0;

	return record_nccl_group_end(TEXT_CONSTANT(name),
				     (struct record_nccl_group_end){launches ? group.start : 0});
}

event_ref group_current(void)
{
	return group.depth ? group.start : 0;
}
