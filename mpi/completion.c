/* The Wait and Test calls. Those that complete all their requests name them beforehand, so that
 * one which hangs shows what it waits for. */
#include "mpi/channel.h"
#include "mpi/event.h"
#include "mpi/request.h"

/* Makes room for a slot for each request, and for the statuses that the program ignores. */
static void prepare(struct call *call, int count, word requests, int status_count, word *statuses)
{
	struct completion *completion = &call->completion;

	completion->count = requests && count > 0 ? count : 0;
	completion->array = requests;
	completion->slots = completion->own_slots;
	completion->allocated = NULL;
	if (likely(completion->count <= CALL_OWN_SLOTS)) {
		call_keep_status(call, statuses);
		return;
	}

	size_t slot_bytes = (size_t)count * sizeof(void *);
	bool is_ignored = *statuses == mpi.status_ignore;

	completion->allocated =
		malloc(slot_bytes + (is_ignored ? (size_t)status_count * STATUS_MAX_BYTES : 0));
	if (!completion->allocated) {
		completion->count = 0;
		note_no_memory();
		return;
	}
	completion->slots = completion->allocated;
	if (is_ignored)
		*statuses = (word)completion->allocated + slot_bytes;
	call->status = *statuses;
}

static void release(struct call *call)
{
	if (unlikely(call->completion.allocated))
		free(call->completion.allocated);
}

/* An active request, which no other call can then find. */
static struct request *take(word handle, word address, uint64_t serial)
{
	struct request *request = request_find(handle, address, serial);

	if (!request || !request->is_active)
		return NULL;
	if (!request->is_persistent)
		request_detach(request);
	return request;
}

static void record_completed(const struct call *call, const struct request *request)
{
	if (request && request->operation.event)
		record_mpi_completed(call->event,
				     (struct record_mpi_completed){request->operation.event,
								   request->operation.part});
}

static word status_at(const struct call *call, int index)
{
	return call->status + (word)index * mpi.status_bytes;
}

static void finish(struct request *request, word status, int error, event_ref event)
{
	struct operation *operation = &request->operation;
	bool is_cancelled =
		unlikely(request->is_cancelling) && !error && status_is_cancelled(status);

	if (is_cancelled && operation->event)
		record_mpi_cancelled(
			event, (struct record_mpi_cancelled){operation->event, operation->part});
	if (operation->kind == REQUEST_RECEIVE)
		receive_finish(operation, is_cancelled ? 0 : status, error, event);
	else if (operation->kind == REQUEST_SEND && is_cancelled)
		channel_take_back(&operation->envelope, false);
	else if (operation->kind == REQUEST_IO && !error)
		io_finish(operation, status, event);
	request->is_active = false;
	if (!request->is_persistent)
		request_free(request);
}

/* Finishes a taken request, or puts it back if the call failed and left it alone. */
static void settle(struct call *call, struct request *request, int index, word status)
{
	int error = call->result;

	if (likely(!error)) {
		finish(request, status, 0, call->event);
		return;
	}
	/* Merge takes a call that failed to have completed only what its rows say. */
	request->operation.is_foreseen = false;
	if (error_class(error) == mpi.error_in_status)
		error = status_error(status);
	if (!error || error_class(error) == mpi.error_truncate ||
	    handle_at(handle_address(call->completion.array, index)) != request->handle) {
		finish(request, status, error, call->event);
		return;
	}
	if (!request->is_persistent)
		request_attach(request);
}

/* Begins a call that takes one request, which may be NULL. */
static void begin_with_request(struct call *call, const struct request *request)
{
	bool is_part = request && request->operation.part;

	CALL_BEGIN(call, mpi_wait, request && !is_part ? request->operation.event : 0);
	if (unlikely(is_part))
		record_completed(call, request);
}

static struct request *take_at(word address)
{
	return take(handle_at(address), address, UINT64_MAX);
}

void before_wait(struct call *call, word address, word *status)
{
	prepare(call, 1, address, 1, status);
	state_lock();

	struct request *request = address ? take_at(address) : NULL;

	state_unlock();
	call->completion.own_slots[0] = request;
	begin_with_request(call, request);
}

void before_wait_all(struct call *call, word count, word array, word *statuses)
{
	before_timed(call);
	prepare(call, (int)count, array, (int)count, statuses);

	void **requests = call->completion.slots;

	state_lock();
	for (int index = 0; index < call->completion.count; index++) {
		requests[index] = take_at(handle_address(array, index));
		record_completed(call, requests[index]);
	}
	state_unlock();
}

void after_wait(struct call *call)
{
	void **requests = call->completion.slots;

	state_lock();
	for (int index = 0; index < call->completion.count; index++)
		if (requests[index])
			settle(call, requests[index], index, status_at(call, index));
	state_unlock();
	release(call);
}

/* Ends a taken request of an abandoned call, whose statuses cannot be trusted. */
static void finish_unseen(struct call *call, struct request *request)
{
	if (request->operation.kind == REQUEST_RECEIVE)
		receive_leave_unseen(&request->operation, call->event);
	request->is_active = false;
	if (!request->is_persistent)
		request_free(request);
}

/* The library has replaced the handle of each request that is over. */
void abandon_wait(struct call *call)
{
	struct request **requests = call->completion.slots;

	state_lock();
	for (int index = 0; index < call->completion.count; index++) {
		struct request *request = requests[index];

		if (!request || request->is_persistent)
			continue;
		request->operation.is_foreseen = false;
		if (handle_at(handle_address(call->completion.array, index)) == request->handle)
			request_attach(request);
		else
			finish_unseen(call, request);
	}
	state_unlock();
	release(call);
}

/* Most of the requests will stay as they are, so only their handles are copied. */
void before_choice(struct call *call, bool is_poll, word count, word array, word status_count,
		   word *statuses)
{
	struct completion *completion = &call->completion;

	call->poll_start = 0;
	prepare(call, (int)count, array, (int)status_count, statuses);
	if (completion->count)
		memcpy(completion->slots, word_pointer(array),
		       (size_t)completion->count * mpi.handle_bytes);
	state_lock();
	completion->serial = request_last_serial;
	state_unlock();
	if (is_poll)
		before_poll(call);
	else
		before_timed(call);
}

/* The call chose `count` requests: those at `indices`, or without that the first ones. */
static void after_choice(struct call *call, bool has_found, int count, word indices)
{
	struct completion *completion = &call->completion;

	poll_end(call, has_found);
	if (count > 0) {
		state_lock();
		for (int chosen = 0; chosen < count && chosen < completion->count; chosen++) {
			int index = indices ? int_at(indices, chosen) : chosen;
			struct request *request = NULL;

			if (index >= 0 && index < completion->count)
				request = take(
					handle_at(handle_address((word)completion->slots, index)),
					handle_address(completion->array, index),
					completion->serial);
			record_completed(call, request);
			if (request)
				settle(call, request, index, status_at(call, chosen));
		}
		state_unlock();
	}
	release(call);
}

void abandon_choice(struct call *call)
{
	const struct completion *completion = &call->completion;

	poll_end(call, true);
	state_lock();
	for (int index = 0; index < completion->count; index++) {
		word address = handle_address(completion->array, index);
		word handle = handle_at(handle_address((word)completion->slots, index));
		struct request *request = handle_at(address) == handle
						  ? NULL
						  : take(handle, address, completion->serial);

		record_completed(call, request);
		if (request)
			finish_unseen(call, request);
	}
	state_unlock();
	release(call);
}

void after_all(struct call *call, word flag)
{
	bool is_over = !call_succeeded(call) || call_flag(call, flag);

	after_choice(call, is_over, is_over ? call->completion.count : 0, 0);
}

void after_any(struct call *call, word flag, word index)
{
	bool is_over = !call_succeeded(call) || call_flag(call, flag);

	after_choice(call, is_over, is_over && index, index);
}

void after_some(struct call *call, word count, word indices)
{
	bool has_count = call_succeeded(call) || error_class(call->result) == mpi.error_in_status;
	int chosen = has_count && count ? int_at(count, 0) : 0;

	after_choice(call, chosen != 0, chosen, indices);
}

/* A freed request goes on unseen. Whether a receive has taken a message matters to the numbers of
 * later ones, so the library is asked while it can still tell. */
void before_request_free(struct call *call, word address)
{
	state_lock();

	struct request *request =
		address ? request_find(handle_at(address), address, UINT64_MAX) : NULL;

	if (request)
		request_detach(request);
	state_unlock();
	begin_with_request(call, request && request->is_active ? request : NULL);
	if (!request)
		return;

	struct operation *operation = &request->operation;
	bool is_receiving = request->is_active && operation->kind == REQUEST_RECEIVE;
	int is_over = 0;

	if (is_receiving || (request->is_active && request->is_cancelling))
		mpi.Request_get_status(request->handle, &is_over, call->own_statuses);
	state_lock();
	if (is_over) {
		bool is_persistent = request->is_persistent;

		finish(request, (word)call->own_statuses, 0, call->event);
		request = is_persistent ? request : NULL;
	} else if (is_receiving) {
		receive_leave_unseen(operation, call->event);
	}
	if (request)
		request_free(request);
	state_unlock();
}
