/* Each channel, and each pattern with a wildcard, lists its unnumbered receives in the order of
 * their posting. When one of a channel has arrived, all before it in that list have matched too,
 * unless they were being cancelled. Only an earlier wildcard that fits leaves doubt. */
#include "mpi/channel.h"

#include "mpi/event.h"

enum {
	/* Programs that use a new tag for each message must not use up the memory. */
	CHANNELS_MAX = 128 * 1024,
	CHANNELS_WORTH_FREEING = 256,
	UNNUMBERED_MAX = 128 * 1024,
};

#define KEY_PARTITIONED (UINT64_C(1) << 63)
#define COUNT_MASK ((INT64_C(1) << SEQUENCE_BITS) - 1)

struct channel {
	int peer;
	int tag;
	int64_t sent;
	int64_t received;
	struct receive *first;
	struct receive *last;
	uint32_t listed;
	uint32_t arrived;
	bool is_blocked;
	struct channel *next_blocked;
};

enum receive_state {
	STATE_PENDING,
	STATE_CANCELLING,
	STATE_ARRIVING, /* within receive_arrived() */
	STATE_ARRIVED,
	STATE_ABANDONED,
};

struct receive {
	struct receive *previous;
	struct receive *next;
	struct comm *comm;
	struct channel *channel; /* NULL once it is numbered */
	uint64_t order;
	enum receive_state state;
	int peer;
	int tag;
	int64_t number; /* its sequence number; in STATE_ARRIVED its ticket, or RECORD_NULL */
};

static struct pool channel_pool;
static struct pool receive_pool;
static uint32_t channel_count;
static int64_t last_ticket;

static word key_of(int peer, int tag)
{
	return (word)(uint32_t)(peer - PEER_NONE) << 32 | (uint32_t)tag;
}

static bool is_wildcard(int peer, int tag)
{
	return peer == PEER_ANY || tag == TAG_ANY;
}

static OUT_OF_LINE void shift(const struct envelope *envelope, bool is_receive, int64_t amount)
{
	trace_core_record(FACT_MPI_SHIFT(.comm = envelope->comm, .peer = envelope->peer,
					 .tag = envelope->tag, .is_receive = is_receive,
					 .past = envelope->sequence, .amount = amount));
}

void channel_take_back(const struct envelope *envelope, bool is_receive)
{
	if (envelope->sequence >= 0)
		shift(envelope, is_receive, -1);
}

static void free_channel(struct channel *channel)
{
	pool_give(&channel_pool, channel);
	channel_count--;
}

static void record_count(const struct comm *comm, const struct channel *channel, bool is_receive)
{
	int64_t counter = is_receive ? channel->received : channel->sent;

	if (counter & COUNT_MASK)
		shift(&(struct envelope){comm->number, channel->peer, channel->tag, 0, counter},
		      is_receive, counter & COUNT_MASK);
}

/* Hands the counts of idle channels to merge. If one is used again, it counts from the start of
 * a new generation. */
static void free_idle_channels(struct comm *comm)
{
	struct word_table *table = &comm->channels;

	for (uint32_t index = 0; index <= table->mask;) {
		struct word_entry entry = table->entries[index];
		struct channel *channel = entry.value;

		if (!channel || channel->first || channel->is_blocked ||
		    entry.key & KEY_PARTITIONED) {
			index++;
			continue;
		}
		record_count(comm, channel, false);
		record_count(comm, channel, true);
		free_channel(channel);
		table_remove(table, entry.key);
	}
	comm->kept_channels = table->count;
	comm->generation += INT64_C(1) << SEQUENCE_BITS;
}

static OUT_OF_LINE struct channel *add_channel(struct comm *comm, word key, int peer, int tag)
{
	if (channel_count >= CHANNELS_MAX &&
	    comm->channels.count >= 2 * comm->kept_channels + CHANNELS_WORTH_FREEING)
		free_idle_channels(comm);

	struct channel *channel = pool_take(&channel_pool, sizeof(*channel));
	int64_t first = key & KEY_PARTITIONED ? 0 : comm->generation;

	if (!channel || !table_set(&comm->channels, key, channel)) {
		free(channel);
		comm->is_uncounted = true;
		note_no_memory();
		return NULL;
	}
	*channel = (struct channel){.peer = peer, .tag = tag, .sent = first, .received = first};
	channel_count++;
	return channel;
}

static inline struct channel *find_channel(struct comm *comm, word kind, int peer, int tag)
{
	if (unlikely(comm->is_uncounted))
		return NULL;

	word key = key_of(peer, tag) | kind;
	struct channel *channel = table_find(&comm->channels, key);

	return likely(channel) ? channel : add_channel(comm, key, peer, tag);
}

void channels_free(struct comm *comm)
{
	for (uint32_t index = 0; comm->channels.count && index <= comm->channels.mask; index++)
		if (comm->channels.entries[index].value)
			free_channel(comm->channels.entries[index].value);
	table_free(&comm->channels);
}

int64_t channel_send(struct comm *comm, int peer, int tag)
{
	struct channel *channel = peer >= 0 ? find_channel(comm, 0, peer, tag) : NULL;

	return channel ? channel->sent++ : RECORD_NULL;
}

int64_t channel_partitioned(struct comm *comm, int peer, int tag, bool is_receive)
{
	struct channel *channel = peer >= 0 ? find_channel(comm, KEY_PARTITIONED, peer, tag) : NULL;

	if (!channel)
		return RECORD_NULL;
	return is_receive ? channel->received++ : channel->sent++;
}

static void enlist(struct channel *channel, struct receive *receive)
{
	struct receive *previous = channel->last;

	while (previous && previous->order > receive->order)
		previous = previous->previous;
	receive->channel = channel;
	receive->previous = previous;
	receive->next = previous ? previous->next : channel->first;
	*(previous ? &previous->next : &channel->first) = receive;
	*(receive->next ? &receive->next->previous : &channel->last) = receive;
	channel->listed++;
}

static void unlist(struct channel *channel, struct receive *receive)
{
	*(receive->previous ? &receive->previous->next : &channel->first) = receive->next;
	*(receive->next ? &receive->next->previous : &channel->last) = receive->previous;
	channel->listed--;
	receive->channel = NULL;
}

static void free_receive(struct receive *receive)
{
	struct comm *comm = receive->comm;

	pool_give(&receive_pool, receive);
	comm_release(comm);
}

void receive_post(struct comm *comm, struct operation *operation, bool is_blocking)
{
	int peer = (int)operation->envelope.peer;
	int tag = (int)operation->envelope.tag;
	struct channel *channel = peer >= PEER_ANY ? find_channel(comm, 0, peer, tag) : NULL;
	bool is_wild = is_wildcard(peer, tag);

	operation->receive = NULL;
	operation->envelope.sequence = RECORD_NULL;
	if (!channel)
		return;
	if (is_blocking && !is_wild && !channel->first && !comm->wildcards) {
		operation->envelope.sequence = channel->received++;
		return;
	}

	struct receive *receive = pool_take(&receive_pool, sizeof(*receive));

	if (unlikely(!receive)) {
		comm->is_uncounted = true;
		note_no_memory();
		return;
	}
	if (!is_wild)
		operation->envelope.sequence = channel->received + channel->listed;
	receive->comm = comm;
	receive->order = ++comm->posts;
	receive->state = STATE_PENDING;
	receive->peer = peer;
	receive->tag = tag;
	enlist(channel, receive);
	comm->references++;
	comm->wildcards += is_wild;
	operation->receive = receive;
}

static bool has_earlier(const struct comm *comm, int peer, int tag, uint64_t order)
{
	const struct channel *pattern = table_find(&comm->channels, key_of(peer, tag));

	return pattern && pattern->first && pattern->first->order < order;
}

static bool is_in_doubt(const struct comm *comm, const struct channel *channel)
{
	uint64_t order = channel->first->order;

	return channel->first->state == STATE_CANCELLING ||
	       (comm->wildcards && (has_earlier(comm, PEER_ANY, channel->tag, order) ||
				    has_earlier(comm, channel->peer, TAG_ANY, order) ||
				    has_earlier(comm, PEER_ANY, TAG_ANY, order)));
}

static void redeem(int64_t ticket, int64_t sequence, event_ref event)
{
	if (ticket == RECORD_NULL)
		return;
	if (event)
		record_mpi_numbered(event, (struct record_mpi_numbered){ticket, sequence});
	else
		trace_core_record(FACT_MPI_NUMBERED_IN_GAP(.ticket = ticket, .sequence = sequence));
}

/* The caller's own receive keeps `comm` alive. */
static void number_receives(struct comm *comm, struct channel *channel, event_ref event)
{
	while (channel->arrived && !is_in_doubt(comm, channel)) {
		struct receive *receive = channel->first;
		int64_t sequence = channel->received++;

		unlist(channel, receive);
		channel->arrived -=
			receive->state == STATE_ARRIVING || receive->state == STATE_ARRIVED;
		if (receive->state == STATE_ARRIVED) {
			comm->unnumbered--;
			redeem(receive->number, sequence, event);
		}
		receive->number = sequence;
		if (receive->state == STATE_ARRIVED || receive->state == STATE_ABANDONED)
			free_receive(receive);
	}
	if (channel->arrived && !channel->is_blocked) {
		channel->is_blocked = true;
		channel->next_blocked = comm->first_blocked;
		comm->first_blocked = channel;
	}
}

static void number_blocked(struct comm *comm, event_ref event)
{
	struct channel *next = comm->first_blocked;

	comm->first_blocked = NULL;
	for (struct channel *channel; (channel = next);) {
		next = channel->next_blocked;
		channel->is_blocked = false;
		if (!comm->is_uncounted)
			number_receives(comm, channel, event);
	}
}

static int64_t give_ticket(struct receive *receive, event_ref event)
{
	struct comm *comm = receive->comm;

	receive->state = STATE_ARRIVED;
	receive->number = event ? --last_ticket : RECORD_NULL;
	if (++comm->unnumbered == UNNUMBERED_MAX) {
		comm->is_uncounted = true;
		trace_core_note(SEVERITY_WARNING, "mpi-order-unknown", RECORD_NULL,
				"a wildcard or cancelled receive was never completed, so the later "
				"messages of its communicator are not matched");
	}
	return receive->number;
}

static OUT_OF_LINE int64_t arrive_slowly(struct receive *receive, int source, int tag,
					 event_ref event)
{
	struct comm *comm = receive->comm;
	bool was_wild = receive->channel && is_wildcard(receive->peer, receive->tag);

	if (was_wild) {
		unlist(receive->channel, receive);
		comm->wildcards--;
		receive->number = RECORD_NULL;

		struct channel *channel = find_channel(comm, 0, source, tag);

		if (channel)
			enlist(channel, receive);
	}
	if (receive->channel && unlikely(comm->is_uncounted)) {
		unlist(receive->channel, receive);
		receive->number = RECORD_NULL;
	}
	if (receive->channel) {
		receive->state = STATE_ARRIVING;
		receive->channel->arrived++;
		number_receives(comm, receive->channel, event);
	}
	if (was_wild && comm->first_blocked)
		number_blocked(comm, event);
	if (receive->channel)
		return give_ticket(receive, event);

	int64_t sequence = receive->number;

	free_receive(receive);
	return sequence;
}

int64_t receive_arrived(struct receive *receive, int source, int tag, event_ref event)
{
	const struct comm *comm = receive->comm;
	struct channel *channel = receive->channel;

	if (!channel || receive->previous || channel->arrived || comm->wildcards ||
	    comm->is_uncounted)
		return arrive_slowly(receive, source, tag, event);

	int64_t sequence = channel->received++;

	unlist(channel, receive);
	free_receive(receive);
	return sequence;
}

OUT_OF_LINE void receive_withdraw(struct receive *receive, event_ref event)
{
	struct comm *comm = receive->comm;

	if (receive->channel)
		unlist(receive->channel, receive);
	else
		channel_take_back(&(struct envelope){comm->number, receive->peer, receive->tag, 0,
						     receive->number},
				  true);
	comm->wildcards -= is_wildcard(receive->peer, receive->tag);
	number_blocked(comm, event);
	free_receive(receive);
}

/* It stays listed. A wildcard, or one being cancelled, leaves doubt for good. */
OUT_OF_LINE void receive_abandon(struct receive *receive)
{
	if (!receive->channel)
		free_receive(receive);
	else if (receive->state == STATE_PENDING)
		receive->state = STATE_ABANDONED;
}

void receive_cancelling(struct receive *receive)
{
	receive->state = STATE_CANCELLING;
}
