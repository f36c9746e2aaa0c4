/* Sends, receives and probes. */
#include "mpi/channel.h"
#include "mpi/event.h"
#include "mpi/request.h"

/* The envelopes of messages that a matched probe has taken, by their handles. */
static struct word_table probed;
static struct pool probed_pool;

static inline void describe(struct call *call, enum request_kind kind, word peer, word tag,
			    int64_t count, word type)
{
	int64_t comm = call->comm->number;

	call->operation.kind = kind;
	call->operation.is_foreseen = false;
	call->operation.is_blind = false;
	call->operation.receive = NULL;
	call->operation.envelope = (struct envelope){
		comm, peer_of(peer), kind == REQUEST_RECEIVE ? tag_of(tag) : (int)tag,
		likely(comm != RECORD_NULL) ? type_bytes(count, type) : RECORD_NULL, RECORD_NULL};
}

#define ENVELOPE_FIELDS(of) (of)->comm, (of)->peer, (of)->tag, (of)->bytes, (of)->sequence

static inline void begin_send(struct call *call)
{
	struct envelope *sent = &call->operation.envelope;

	state_lock();
	sent->sequence = channel_send(call->comm, (int)sent->peer, (int)sent->tag);
	state_unlock();
	if (call->info->form == FORM_BLOCKING)
		CALL_BEGIN(call, mpi_send, ENVELOPE_FIELDS(sent));
	else
		CALL_BEGIN(call, mpi_isend, ENVELOPE_FIELDS(sent));
}

void before_send(struct call *call, word comm, word dest, word tag, word count, word type)
{
	call->comm = comm_find(comm);
	describe(call, REQUEST_SEND, dest, tag, call_count(call, count), type);
	if (unlikely(call->info->form == FORM_PERSISTENT))
		before_timed(call);
	else
		begin_send(call);
}

void after_send(struct call *call)
{
	if (!call_succeeded(call))
		channel_take_back(&call->operation.envelope, false);
	else if (call->info->form != FORM_BLOCKING)
		request_add(call);
}

static inline enum receive_mode mode_of(const struct call *call)
{
	return call->info->form == FORM_BLOCKING ? RECEIVE_BLOCKING : RECEIVE_IMMEDIATE;
}

static inline void post_receive(struct call *call)
{
	state_lock();
	receive_post(call->comm, &call->operation, call->info->form == FORM_BLOCKING);
	state_unlock();
	call->operation.is_foreseen = call->operation.envelope.sequence >= 0;
}

#define RECEIVE_FIELDS(envelope, sequence, mode)                                                   \
	(envelope)->comm, (envelope)->peer, (envelope)->tag, (envelope)->bytes, (sequence), (mode)

void before_receive(struct call *call, word comm, word source, word tag, word count, word type,
		    word *status)
{
	const struct envelope *posted = &call->operation.envelope;

	call->comm = comm_find(comm);
	call->also_sent.sequence = RECORD_NULL;
	call_keep_status(call, status);
	describe(call, REQUEST_RECEIVE, source, tag, call_count(call, count), type);
	if (unlikely(call->info->form == FORM_PERSISTENT)) {
		before_timed(call);
		return;
	}
	post_receive(call);
	CALL_BEGIN(call, mpi_receive, RECEIVE_FIELDS(posted, posted->sequence, mode_of(call)));
}

void before_exchange(struct call *call, word comm, word dest, word send_tag, word source,
		     word receive_tag, blocks sent, blocks received, word *status)
{
	const struct envelope *posted = &call->operation.envelope;

	call->comm = comm_find(comm);
	call_keep_status(call, status);
	describe(call, REQUEST_SEND, dest, send_tag, call_count(call, sent->count), sent->type);
	begin_send(call);
	call->also_sent = call->operation.envelope;
	describe(call, REQUEST_RECEIVE, source, receive_tag, call_count(call, received->count),
		 received->type);
	post_receive(call);
	/* MPICH leaves the status of MPI_Isendrecv empty. */
	call->operation.is_blind = mpi.is_mpich && call->info->form == FORM_IMMEDIATE;
	record_mpi_also_receive(call->event, (struct record_mpi_also_receive){RECEIVE_FIELDS(
						     posted, posted->sequence, mode_of(call))});
}

static void record_received(const struct operation *operation, const struct envelope *arrived,
			    event_ref event)
{
	uint64_t dropped = dropped_parts();

	record_mpi_received(
		event, (struct record_mpi_received){ENVELOPE_FIELDS(arrived), operation->event});
	if (operation->is_foreseen)
		doubt_if_dropped(event, dropped);
}

/* Records that, in this call, the receive did not end with a message. */
static OUT_OF_LINE void receive_record_nothing(struct operation *operation, event_ref event)
{
	static const struct envelope nothing = {RECORD_NULL, RECORD_NULL, RECORD_NULL, RECORD_NULL,
						RECORD_NULL};

	if (operation->is_foreseen && operation->event)
		record_received(operation, &nothing, event);
	operation->is_foreseen = false;
}

void receive_leave_unseen(struct operation *operation, event_ref event)
{
	receive_record_nothing(operation, event);
	if (operation->receive)
		receive_abandon(operation->receive);
}

static void withdraw(struct operation *operation, event_ref event)
{
	if (operation->receive)
		receive_withdraw(operation->receive, event);
	else
		channel_take_back(&operation->envelope, true);
	operation->receive = NULL;
	receive_record_nothing(operation, event);
}

/* The envelope of the message that came, with its number or ticket. */
static inline struct envelope arrive(struct operation *operation, word status, event_ref event)
{
	struct envelope arrived = operation->envelope;

	if (arrived.peer == PEER_ANY)
		arrived.peer = status_source(status);
	if (arrived.tag == TAG_ANY)
		arrived.tag = status_tag(status);
	arrived.bytes = operation->is_blind ? RECORD_NULL : status_bytes(status);
	if (operation->receive)
		arrived.sequence = receive_arrived(operation->receive, (int)arrived.peer,
						   (int)arrived.tag, event);
	operation->receive = NULL;
	return arrived;
}

void receive_finish(struct operation *operation, word status, int error, event_ref event)
{
	const struct envelope *posted = &operation->envelope;

	if (posted->peer == PEER_NONE)
		return;
	if (unlikely(!status || (error && error_class(error) != mpi.error_truncate))) {
		withdraw(operation, event);
		return;
	}
	if (unlikely(operation->is_blind) && (posted->peer == PEER_ANY || posted->tag == TAG_ANY)) {
		if (operation->receive)
			receive_abandon(operation->receive);
		return;
	}

	struct envelope arrived = arrive(operation, status, event);

	if (unlikely(error))
		arrived.bytes = RECORD_NULL; /* cut short; the sender knows the size */
	if (!operation->is_foreseen || !operation->event || arrived.sequence != posted->sequence ||
	    arrived.bytes != posted->bytes)
		record_received(operation, &arrived, event);
}

void after_receive(struct call *call)
{
	bool is_blocking = call->info->form == FORM_BLOCKING;

	if (!is_blocking && call_succeeded(call)) {
		request_add(call);
		return;
	}
	if (!call_succeeded(call) && error_class(call->result) != mpi.error_truncate)
		channel_take_back(&call->also_sent, false);
	call->operation.event = call->event;
	state_lock();
	receive_finish(&call->operation, is_blocking ? call->status : 0, call->result, call->event);
	state_unlock();
}

/* With sound arguments, a blocking receive was left because its message was too long, or by a
 * signal. Either way it takes a message, which is not seen. */
void abandon_receive(struct call *call)
{
	struct operation *operation = &call->operation;
	bool takes_message = call->info->form == FORM_BLOCKING && operation->envelope.bytes >= 0 &&
			     (!call->comm || operation->envelope.peer < comm_peers(call->comm));

	if (!takes_message) {
		after_receive(call);
		return;
	}
	operation->event = call->event;
	state_lock();
	receive_leave_unseen(operation, call->event);
	state_unlock();
}

void after_partitioned(struct call *call, enum request_kind kind, word comm, word peer, word tag,
		       word partitions, word count, word type)
{
	struct envelope *envelope = &call->operation.envelope;

	if (!call_succeeded(call))
		return;
	call->comm = comm_find(comm);
	describe(call, kind, peer, tag, (int)partitions * (int64_t)count, type);
	call->operation.is_blind = true;
	state_lock();

	int64_t number = channel_partitioned(call->comm, (int)envelope->peer, (int)envelope->tag,
					     kind == REQUEST_RECEIVE);

	state_unlock();
	if (number != RECORD_NULL)
		envelope->tag |= (number + 1) << TAG_BITS;

	struct request *request = request_add(call);

	if (request)
		request->is_partitioned = true;
}

void before_probe(struct call *call, word comm, word source, word tag, word flag, word *status)
{
	const struct envelope *asked = &call->operation.envelope;

	call->comm = comm_find(comm);
	call_keep_status(call, status);
	describe(call, REQUEST_RECEIVE, source, tag, 0, 0);
	call->operation.envelope.bytes = RECORD_NULL;
	if (flag) {
		before_poll(call);
		return;
	}
	call->poll_start = 0;
	CALL_BEGIN(call, mpi_receive, RECEIVE_FIELDS(asked, RECORD_NULL, RECEIVE_PROBE));
}

/* A matched probe is where the message is taken, so it is numbered here. */
static OUT_OF_LINE void keep_probed(struct call *call, word message)
{
	state_lock();
	receive_post(call->comm, &call->operation, true);

	struct envelope arrived = arrive(&call->operation, call->status, call->event);
	struct envelope *kept = pool_take(&probed_pool, sizeof(*kept));

	if (kept)
		*kept = arrived;
	if (!kept || !table_set(&probed, message, kept)) {
		free(kept);
		note_no_memory();
	}
	state_unlock();
}

void after_probe(struct call *call, word flag, word message)
{
	const struct envelope *asked = &call->operation.envelope;
	bool has_found = call_flag(call, flag);

	if (flag) {
		poll_end(call, has_found);
		record_mpi_also_receive(call->event,
					(struct record_mpi_also_receive){
						RECEIVE_FIELDS(asked, RECORD_NULL, RECEIVE_PROBE)});
	}
	if (!has_found || asked->peer == PEER_NONE)
		return;
	record_mpi_found(call->event, (struct record_mpi_found){status_source(call->status),
								status_tag(call->status),
								status_bytes(call->status)});
	if (message)
		keep_probed(call, handle_at(message));
}

void before_matched_receive(struct call *call, word message, word count, word type, word *status)
{
	struct envelope *posted = &call->operation.envelope;

	call->also_sent.sequence = RECORD_NULL;
	call_keep_status(call, status);
	call->operation = (struct operation){
		.kind = REQUEST_RECEIVE,
		.envelope = {RECORD_NULL, PEER_NONE, TAG_ANY, RECORD_NULL, RECORD_NULL},
	};
	state_lock();

	struct envelope *kept = message ? table_find(&probed, handle_at(message)) : NULL;

	if (kept) {
		*posted = *kept;
		table_remove(&probed, handle_at(message));
		pool_give(&probed_pool, kept);
	}
	state_unlock();
	if (kept)
		posted->bytes = type_bytes(call_count(call, count), type);
	CALL_BEGIN(call, mpi_receive, RECEIVE_FIELDS(posted, RECORD_NULL, mode_of(call)));
}
