/* What an MPI call sent and received, by the rules of the view `_mpi_sides`. A message counts for
 * the call that posted it: a send when that call ends, and a receive when it completes. */
#include "common/mpi_codes.h"
#include "tracer/recorder/summary_state.h"

/* The places of the fields of mpi/records.def. */
enum {
	/* Point to point. */
	FIELD_COMM = 0,
	FIELD_PEER = 1,
	FIELD_BYTES = 3,
	FIELD_SEQUENCE = 4,
	FIELD_MODE = 5,
	FIELD_POST = 5,
	FIELD_IS_RECEIVE = 5,
	FIELD_STARTED_PART = 6,
	/* Requests. */
	FIELD_REQUEST = 0,
	FIELD_PART = 1,
	/* Collectives. */
	FIELD_SEND_BYTES = 3,
	FIELD_RECEIVE_BYTES = 4,
	/* One-sided calls, files and probes. */
	FIELD_PUT_BYTES = 2,
	FIELD_GET_BYTES = 3,
	FIELD_IS_WRITE = 1,
	FIELD_ACCESS = 0,
	FIELD_MOVED_BYTES = 1,
	FIELD_FOUND_PEER = 0,
};

static inline struct total_key with_peer(struct total_key key, int64_t comm, int64_t peer)
{
	key.comm = comm;
	key.peer = peer >= 0 ? peer : RECORD_NULL;
	return key;
}

static inline struct total_key with_peer_of(struct total_key key, const uint64_t *record)
{
	return with_peer(key, record_field(record, FIELD_COMM), record_field(record, FIELD_PEER));
}

static inline bool is_receive(const uint64_t *record)
{
	return record_type(*record) == TYPE_MPI_RECEIVE ||
	       record_type(*record) == TYPE_MPI_ALSO_RECEIVE;
}

static inline bool is_send(const uint64_t *record)
{
	uint32_t type = record_type(*record);

	return type == TYPE_MPI_SEND || type == TYPE_MPI_ISEND ||
	       (type == TYPE_MPI_STARTED && !record_field(record, FIELD_IS_RECEIVE));
}

void summary_find_peer(const struct held_event *call, struct total_key *key)
{
	for_each_held_record(record, call)
	{
		switch (record_type(*record)) {
		case TYPE_MPI_SEND:
		case TYPE_MPI_ISEND:
		case TYPE_MPI_RECEIVE:
		case TYPE_MPI_ONE_SIDED:
			*key = with_peer_of(*key, record);
			return;
		case TYPE_MPI_COLLECTIVE:
		case TYPE_MPI_IO:
			key->comm = record_field(record, FIELD_COMM);
			return;
		default:
			break;
		}
	}
}

/* `sign` is -1 to take a cancelled one back. */
static inline void count_sent(struct summary *summary, struct total_key key, int64_t time,
			      const uint64_t *send, int sign)
{
	int64_t bytes = record_field(send, FIELD_BYTES);

	if (record_field(send, FIELD_PEER) < 0)
		return;

	struct record_total *total = summary_total(summary, with_peer_of(key, send), time);

	total->messages += sign;
	total->largest = most(total->largest, bytes);
	total_add_bytes(&total->sent_bytes, bytes == RECORD_NULL ? bytes : sign * bytes);
}

static inline void count_data(struct summary *summary, struct total_key key, int64_t time,
			      int64_t sent_bytes, int64_t received_bytes)
{
	struct record_total *total = summary_total(summary, key, time);

	total_add_bytes(&total->sent_bytes, sent_bytes);
	total_add_bytes(&total->received_bytes, received_bytes);
}

/* A receive that no row corrects got just what it was posted for. */
static inline bool is_foreseen(const struct held_event *post, const uint64_t *record,
			       enum receive_mode mode)
{
	return is_receive(record) && record_field(record, FIELD_MODE) == mode &&
	       record_field(record, FIELD_SEQUENCE) != RECORD_NULL && !post->was_received;
}

static inline void count_foreseen(struct summary *summary, struct total_key key, int64_t time,
				  const struct held_event *post, enum receive_mode mode)
{
	for_each_held_record(record, post) if (is_foreseen(post, record, mode))
		count_data(summary, with_peer_of(key, record), time, RECORD_NULL,
			   record_field(record, FIELD_BYTES));
}

struct call {
	struct held_event *held;
	event_ref event;
	struct total_key *key;
	bool has_failed;
};

static void take_received(struct summary *summary, const struct call *call, const uint64_t *record)
{
	event_ref post = (event_ref)record_field(record, FIELD_POST);
	struct held_event *held = call->held;

	if (post && post != call->event) {
		summary_remark(summary,
			       (struct remark){.kind = REMARK_RECEIVED,
					       .event = post,
					       .time = held->end,
					       .comm = record_field(record, FIELD_COMM),
					       .peer = record_field(record, FIELD_PEER),
					       .bytes = record_field(record, FIELD_BYTES)});
		return;
	}
	held->was_received |= post != 0;
	if (record_field(record, FIELD_PEER) < 0)
		return;
	count_data(summary, with_peer_of(*call->key, record), held->end, RECORD_NULL,
		   record_field(record, FIELD_BYTES));
	if (is_receive(held->records.items))
		*call->key = with_peer_of(*call->key, record);
}

static void take_access(struct summary *summary, const struct call *call, const uint64_t *access)
{
	int64_t bytes = record_field(access, FIELD_BYTES);
	bool is_write = record_field(access, FIELD_IS_WRITE);

	for_each_held_record(record, call->held) if (record_type(*record) == TYPE_MPI_IO_SHORT &&
						     (event_ref)record_field(
							     record, FIELD_ACCESS) == call->event)
		bytes = record_field(record, FIELD_MOVED_BYTES);
	count_data(summary, *call->key, call->held->end, is_write ? bytes : RECORD_NULL,
		   is_write ? RECORD_NULL : bytes);
}

/* What counts only if the call succeeded. */
static inline void take_posted(struct summary *summary, const struct call *call,
			       const uint64_t *record)
{
	struct held_event *held = call->held;
	enum role role = summary->names.items[held->name].role;
	uint32_t type = record_type(*record);

	if (is_send(record))
		count_sent(summary, *call->key, held->end, record, 1);
	if (type == TYPE_MPI_COLLECTIVE || type == TYPE_MPI_STARTED_COLLECTIVE)
		count_data(summary,
			   with_peer(*call->key, record_field(record, FIELD_COMM), RECORD_NULL),
			   held->end, record_field(record, FIELD_SEND_BYTES),
			   record_field(record, FIELD_RECEIVE_BYTES));
	if (type == TYPE_MPI_ONE_SIDED)
		count_data(summary, *call->key, held->end,
			   record_field(record, FIELD_PUT_BYTES) ?: RECORD_NULL,
			   record_field(record, FIELD_GET_BYTES) ?: RECORD_NULL);
	if (type == TYPE_MPI_IO)
		take_access(summary, call, record);
	if (type == TYPE_MPI_STARTED || type == TYPE_MPI_STARTED_COLLECTIVE)
		held->requests++;
	else if (type == TYPE_MPI_ISEND ||
		 (is_receive(record) && record_field(record, FIELD_MODE) == RECEIVE_IMMEDIATE) ||
		 role == ROLE_START_COLLECTIVE || role == ROLE_START_BROADCAST)
		held->requests = 1;
}

static inline void take_request(struct summary *summary, const struct call *call,
				const uint64_t *record, int kind)
{
	event_ref request = (event_ref)record_field(record, FIELD_REQUEST);

	if (request)
		summary_remark(summary,
			       (struct remark){.kind = kind,
					       .event = request,
					       .time = call->held->end,
					       .part = most(0, record_field(record, FIELD_PART)),
					       .has_failed = call->has_failed});
}

/* If the call is logged but the post of its receive was not, a row has to tell what came. */
static void log_unposted_receive(struct summary *summary, const struct summed_stream *stream,
				 const struct call *call, event_ref request)
{
	const struct summed_stream *poster = summed_stream(summary, event_stream(request));

	if (!poster || !summary_has_kept(summary, call->event) ||
	    summary_has_kept(summary, request))
		return;

	const struct held_event *post = held_event(poster, event_serial(request));
	uint64_t row[1 + FIELD_POST + 1] = {
		record_header(TAG_MPI_RECEIVED, COUNT_OF(row),
			      (uint32_t)(stream->logged_serial - call->held->serial))};

	if (!post)
		return;
	for_each_held_record(record, post)
	{
		if (!is_foreseen(post, record, RECEIVE_IMMEDIATE))
			continue;
		for (uint32_t field = 0; field < FIELD_POST; field++)
			row[1 + field] = (uint64_t)record_field(record, field);
		packer_add(summary->log->packer, stream->number, stream->logged_serial, *row, row);
	}
}

void summary_count_mpi(struct summary *summary, struct summed_stream *stream,
		       struct held_event *held, struct total_key *key)
{
	struct call call = {held, event_ref_make(stream->number, held->serial), key, false};

	summary_find_peer(held, key);
	/* These rows must be heard before their requests are let go. */
	for_each_held_record(record, held)
	{
		uint32_t type = record_type(*record);

		call.has_failed |= type == TYPE_MPI_ERROR;
		if (type == TYPE_MPI_RECEIVED)
			take_received(summary, &call, record);
		else if (type == TYPE_MPI_CANCELLED)
			take_request(summary, &call, record, REMARK_CANCELLED);
		else if (type == TYPE_MPI_FOUND && is_receive(held->records.items))
			*key = with_peer(*key, key->comm, record_field(record, FIELD_FOUND_PEER));
	}
	for_each_held_record(record, held)
	{
		if (record_type(*record) == TYPE_MPI_WAIT ||
		    record_type(*record) == TYPE_MPI_COMPLETED) {
			if (summary->windows.count && !call.has_failed)
				log_unposted_receive(
					summary, stream, &call,
					(event_ref)record_field(record, FIELD_REQUEST));
			take_request(summary, &call, record, REMARK_COMPLETED);
		} else if (!call.has_failed) {
			take_posted(summary, &call, record);
		}
	}
	if (!call.has_failed)
		count_foreseen(summary, *key, held->end, held, RECEIVE_BLOCKING);
}

void summary_remark_on_request(struct summary *summary, struct summed_stream *stream,
			       struct held_event *request, const struct remark *remark)
{
	struct total_key key = key_of(stream, request->name);

	if (remark->kind == REMARK_RECEIVED) {
		request->was_received = true;
		if (remark->peer >= 0)
			count_data(summary, with_peer(key, remark->comm, remark->peer),
				   remark->time, RECORD_NULL, remark->bytes);
	} else if (remark->kind == REMARK_CANCELLED) {
		for_each_held_record(
			record, request) if (is_send(record) &&
					     most(0, record_field(record, FIELD_STARTED_PART)) ==
						     remark->part)
			count_sent(summary, key, request->end, record, -1);
	} else if (!remark->has_failed || request->was_received) {
		count_foreseen(summary, key, remark->time, request, RECEIVE_IMMEDIATE);
		if (!--request->requests)
			held_event_release(stream, request);
	}
}
