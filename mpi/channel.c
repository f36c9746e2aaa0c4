/* Each channel, and each pattern with a wildcard, lists its unnumbered receives in the order of
 * their posting. When one of a channel has arrived, all before it have matched too, unless they
 * were being cancelled. Only an earlier wildcard that fits leaves doubt.
 *
 * No step walks over receives or channels that it does not number. A wildcard that arrives stays
 * in its pattern until it is the first there, since those before it leave it in doubt anyway. It
 * then joins its channel in a heap. A channel in doubt waits in a heap of the pattern that causes
 * it. */
#include "mpi/channel.h"

#include "mpi/event.h"
#include "mpi/heap.h"

enum {
	/* Programs that use a new tag for each message must not use up the memory. */
	CHANNELS_MAX = 128 * 1024,
	CHANNELS_WORTH_FREEING = 256,
	ENTRIES_AHEAD = 32,
	/* Nor must those that go on for ever past a wildcard that never completes. */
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
	struct heap_node *former_wildcards;
	uint32_t listed; /* in the list and the heap */
	uint32_t arrived;

	struct heap_node *blocked; /* a pattern's channels, by the order of their first receives */
	struct channel *blocker;
	struct heap_node as_blocked;
};

enum receive_state {
	STATE_PENDING,
	STATE_CANCELLING,
	STATE_ARRIVING, /* within receive_arrived() */
	STATE_ARRIVED,
	STATE_ABANDONED,
};

struct receive {
	/* Its key is the order of posting, also while it is in a list. */
	struct heap_node node;
	struct receive *previous;
	struct receive *next;
	struct comm *comm;
	struct channel *channel; /* NULL once it is numbered */
	enum receive_state state;
	int peer; /* once it has arrived, these two are the message's */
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

		/* The channels lie all over the memory. */
		__builtin_prefetch(table->entries[(index + ENTRIES_AHEAD) & table->mask].value);
		if (!channel || channel->listed || entry.key & KEY_PARTITIONED) {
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
	receive->channel = channel;
	receive->previous = channel->last;
	receive->next = NULL;
	*(channel->last ? &channel->last->next : &channel->first) = receive;
	channel->last = receive;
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
	receive->node.key = ++comm->posts;
	receive->state = STATE_PENDING;
	receive->peer = peer;
	receive->tag = tag;
	enlist(channel, receive);
	comm->references++;
	comm->wildcards += is_wild;
	operation->receive = receive;
}

/* The channel has some. */
static struct receive *earliest(const struct channel *channel)
{
	struct heap_node *former = channel->former_wildcards;

	return !former || (channel->first && channel->first->node.key < former->key)
		       ? channel->first
		       : (struct receive *)former;
}

static bool has_earlier(const struct channel *pattern, uint64_t order)
{
	return pattern && pattern->first && pattern->first->node.key < order;
}

/* A pattern whose first receive may have taken a message of the channel before `order`. */
static struct channel *blocker_of(const struct comm *comm, const struct channel *channel,
				  uint64_t order)
{
	const word keys[] = {key_of(PEER_ANY, channel->tag), key_of(channel->peer, TAG_ANY),
			     key_of(PEER_ANY, TAG_ANY)};

	for (size_t index = 0; comm->wildcards && index < sizeof(keys) / sizeof(*keys); index++) {
		struct channel *pattern = table_find(&comm->channels, keys[index]);

		if (has_earlier(pattern, order))
			return pattern;
	}
	return NULL;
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

static void number_earliest(struct channel *channel, struct receive *receive, event_ref event)
{
	if (receive == channel->first) {
		unlist(channel, receive);
	} else {
		heap_remove(&channel->former_wildcards, &receive->node);
		channel->listed--;
		receive->channel = NULL;
	}

	int64_t sequence = channel->received++;

	channel->arrived -= receive->state == STATE_ARRIVING || receive->state == STATE_ARRIVED;
	if (receive->state == STATE_ARRIVED) {
		receive->comm->unnumbered--;
		redeem(receive->number, sequence, event);
	}
	receive->number = sequence;
	if (receive->state == STATE_ARRIVED || receive->state == STATE_ABANDONED)
		free_receive(receive);
}

/* The caller's own receive keeps `comm` alive. */
static void number_receives(struct comm *comm, struct channel *channel, event_ref event)
{
	if (channel->blocker)
		heap_remove(&channel->blocker->blocked, &channel->as_blocked);
	channel->blocker = NULL;
	while (channel->arrived && !comm->is_uncounted) {
		struct receive *receive = earliest(channel);

		if (receive->state == STATE_CANCELLING)
			return;
		channel->blocker = blocker_of(comm, channel, receive->node.key);
		if (channel->blocker) {
			channel->as_blocked.key = receive->node.key;
			heap_add(&channel->blocker->blocked, &channel->as_blocked);
			return;
		}
		number_earliest(channel, receive, event);
	}
}

/* Moves a wildcard that has arrived to the channel of its message, if that is still counted. */
static void leave_pattern(struct comm *comm, struct receive *receive, event_ref event)
{
	/* Found while the pattern is still in use, since this may free the idle ones. */
	struct channel *channel = find_channel(comm, 0, receive->peer, receive->tag);

	unlist(receive->channel, receive);
	comm->wildcards--;
	if (!channel) {
		if (receive->state == STATE_ARRIVED)
			free_receive(receive);
		return;
	}
	heap_add(&channel->former_wildcards, &receive->node);
	channel->listed++;
	channel->arrived++;
	receive->channel = channel;
	number_receives(comm, channel, event);
}

/* After a pattern has lost a receive. */
static void number_blocked(struct comm *comm, const struct channel *pattern, event_ref event)
{
	while (pattern->first && pattern->first->state == STATE_ARRIVED)
		leave_pattern(comm, pattern->first, event);
	while (pattern->blocked && !has_earlier(pattern, pattern->blocked->key)) {
		char *node = (char *)pattern->blocked;

		number_receives(comm, (void *)(node - offsetof(struct channel, as_blocked)), event);
	}
}

static int64_t give_ticket(struct receive *receive, event_ref event)
{
	struct comm *comm = receive->comm;

	receive->state = STATE_ARRIVED;
	receive->number = event ? --last_ticket : RECORD_NULL;
	if (!comm->unnumbered++)
		comm->posts_when_numbered = comm->posts;
	if (comm->unnumbered >= UNNUMBERED_MAX &&
	    comm->posts - comm->posts_when_numbered >= UNNUMBERED_MAX) {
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
	struct channel *channel = receive->channel;

	receive->state = STATE_ARRIVING;
	if (is_wildcard(receive->peer, receive->tag)) {
		receive->peer = source;
		receive->tag = tag;
		receive->number = RECORD_NULL;
		if (!receive->previous || comm->is_uncounted) {
			leave_pattern(comm, receive, event);
			number_blocked(comm, channel, event);
		}
	} else if (channel && unlikely(comm->is_uncounted)) {
		unlist(channel, receive);
		receive->number = RECORD_NULL;
	} else if (channel) {
		channel->arrived++;
		number_receives(comm, channel, event);
	}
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
	struct channel *channel = receive->channel;

	comm->wildcards -= is_wildcard(receive->peer, receive->tag);
	if (channel) {
		unlist(channel, receive);
		if (is_wildcard(receive->peer, receive->tag))
			number_blocked(comm, channel, event);
		else
			number_receives(comm, channel, event);
	} else {
		channel_take_back(&(struct envelope){comm->number, receive->peer, receive->tag, 0,
						     receive->number},
				  true);
	}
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
