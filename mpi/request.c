/* Files requests, and starts persistent ones. */
#include "mpi/request.h"

#include "mpi/channel.h"
#include "mpi/event.h"

enum {
	/* Its handles are addresses, and a send or receive takes more than 512 bytes. */
	OPEN_MPI_REQUEST_BITS = 9,
};

uint64_t request_last_serial;

static struct word_table by_handle;
static struct word_table by_address; /* those that were not the first with their handle */
static struct pool pool;

/* Whether the request may have been over at once, and so have no handle of its own. */
static bool may_share_handle(const struct request *request)
{
	return !request->is_persistent && (request->operation.kind != REQUEST_RECEIVE ||
					   request->operation.envelope.peer == PEER_NONE);
}

void request_attach(struct request *request)
{
	if (unlikely(!by_handle.entries) && mpi.abi == ABI_OPEN_MPI)
		by_handle.spacing_bits = OPEN_MPI_REQUEST_BITS;

	struct word_entry *entry = table_place(&by_handle, request->handle);
	struct request *newest = entry ? entry->value : NULL;

	request->older = newest ? newest : request;
	request->newer = newest ? newest->newer : request;
	request->is_known_by_address = false;
	if (likely(entry))
		table_fill(&by_handle, entry, request->handle, request);
	else
		note_no_memory();
	if (!newest)
		return;
	request->newer->older = request;
	newest->newer = request;
	request->is_known_by_address = table_set(&by_address, request->address, request);
}

void request_detach(struct request *request)
{
	if (request->is_known_by_address && table_find(&by_address, request->address) == request)
		table_remove(&by_address, request->address);
	if (likely(request->older == request)) {
		table_remove(&by_handle, request->handle);
		return;
	}
	request->older->newer = request->newer;
	request->newer->older = request->older;
	if (table_find(&by_handle, request->handle) == request)
		table_set(&by_handle, request->handle, request->older);
}

void request_free(struct request *request)
{
	if (request->is_persistent && request->comm)
		comm_release(request->comm);
	pool_give(&pool, request);
}

struct request *request_find(word handle, word address, uint64_t serial)
{
	struct request *newest = handle == mpi.request_null ? NULL : table_find(&by_handle, handle);
	struct request *found = newest;

	while (found && found->serial > serial)
		found = found->older == newest ? NULL : found->older;
	if (!found || likely(found->older == found) || !may_share_handle(found))
		return found;

	/* The variable tells them apart, unless the handle was copied; then the oldest is taken. */
	struct request *named = table_find(&by_address, address);

	if (named && named->handle == handle && named->serial <= serial && may_share_handle(named))
		return named;
	for (found = newest->newer; !may_share_handle(found);)
		found = found->newer;
	return found;
}

struct request *request_add(struct call *call)
{
	state_lock();

	struct request *request = pool_take(&pool, sizeof(*request));

	if (likely(request)) {
		request->handle = handle_at(call->request);
		request->address = call->request;
		request->serial = ++request_last_serial;
		request->is_persistent = call->info->form == FORM_PERSISTENT;
		request->is_active = !request->is_persistent;
		request->is_cancelling = false;
		request->is_partitioned = false;
		request->operation = call->operation;
		request->operation.event = call->event;
		request->operation.part = 0;
		if (request->is_persistent) {
			request->comm = call->comm;
			request->name = call_name(call);
			request->starts = 0;
			call->comm->references++;
		}
		request_attach(request);
	}
	state_unlock();
	if (unlikely(!request))
		note_no_memory();
	return request;
}

void after_request(struct call *call)
{
	if (call->info->form != FORM_BLOCKING && call_succeeded(call))
		request_add(call);
}

static void start_collective(struct request *request)
{
	const struct envelope *envelope = &request->operation.envelope;
	/* Ranks make their persistent collectives in one order, but may start them in any. */
	int64_t instance = ~(envelope->sequence << 32 | (request->starts & UINT32_MAX));

	record_mpi_started_collective(
		request->operation.event,
		(struct record_mpi_started_collective){
			envelope->comm, instance, envelope->peer, envelope->bytes, envelope->tag,
			TEXT_CONSTANT(request->name), request->operation.part});
}

static void start_transfer(struct request *request)
{
	struct operation *operation = &request->operation;
	struct envelope *envelope = &operation->envelope;
	bool is_receive = operation->kind == REQUEST_RECEIVE;

	if (request->is_partitioned)
		envelope->sequence = envelope->tag >> TAG_BITS > 0 ? request->starts : RECORD_NULL;
	else if (is_receive)
		receive_post(request->comm, operation, false);
	else
		envelope->sequence =
			channel_send(request->comm, (int)envelope->peer, (int)envelope->tag);
	record_mpi_started(operation->event,
			   (struct record_mpi_started){
				   envelope->comm, envelope->peer, envelope->tag, envelope->bytes,
				   is_receive ? RECORD_NULL : envelope->sequence, is_receive,
				   operation->part});
}

void before_start(struct call *call, word count, word requests)
{
	before_timed(call);
	state_lock();
	for (int index = 0; requests && index < (int)count; index++) {
		word address = handle_address(requests, index);
		struct request *request = request_find(handle_at(address), address, UINT64_MAX);

		if (!request || request->is_active)
			continue;
		request->is_active = true;
		request->is_cancelling = false;
		request->operation.event = call->event;
		request->operation.part = index;
		if (request->operation.kind == REQUEST_COLLECTIVE)
			start_collective(request);
		else
			start_transfer(request);
		request->starts++;
	}
	state_unlock();
}

void before_cancel(struct call *call, word address)
{
	before_timed(call);
	state_lock();

	struct request *request =
		address ? request_find(handle_at(address), address, UINT64_MAX) : NULL;

	if (request && request->is_active) {
		request->is_cancelling = true;
		if (request->operation.kind == REQUEST_RECEIVE && request->operation.receive)
			receive_cancelling(request->operation.receive);
	}
	state_unlock();
}
