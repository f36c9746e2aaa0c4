/* Gives each new communicator a key that all its members work out alike, with no message. Mostly
 * it is the constructor's place among the parent's collective calls, and something that tells
 * apart the communicators made by that one call. */
#include "mpi/constructors.h"

#include "common/hash.h"
#include "mpi/event.h"
#include "mpi/members.h"

/* For constructors that are not collective over a parent: how often each key has come up. */
static struct word_table repeats;

/* hash_word() begins with an exclusive or, under which small numbers collide. */
static uint64_t hash_pair(uint64_t first, uint64_t second)
{
	return hash_word(hash_word(UINT64_C(1) << 62, first), second);
}

static uint64_t with_repeat(int64_t parent, uint64_t key)
{
	word slot = hash_pair(key, (uint64_t)parent);

	state_lock();

	word count = (word)table_find(&repeats, slot) + 1;
	bool is_counted = table_set(&repeats, slot, word_pointer(count));

	state_unlock();
	if (!is_counted)
		note_no_memory();
	return hash_pair(key, is_counted ? count : ticks_now());
}

static uint64_t hash_text(word text)
{
	const char *chars = text ? word_pointer(text) : "";

	return hash_bytes(0, chars, strlen(chars));
}

static bool has_made(const struct call *call, word made)
{
	return call_succeeded(call) && handle_at(made) != mpi.comm_null;
}

static struct lineage child_of(const struct call *call, int64_t parent, uint64_t key)
{
	return (struct lineage){parent, key, RECORD_NULL, false, call_name(call)};
}

/* The lineage of what a call made that began with before_constructor(). */
static struct lineage instance_of(const struct call *call, uint64_t which)
{
	const struct envelope *collective = &call->operation.envelope;

	return child_of(call, collective->comm, hash_pair((uint64_t)collective->sequence, which));
}

void before_constructor(struct call *call, word comm)
{
	collective_begin(call, comm_find(comm), RECORD_NULL, RECORD_NULL, RECORD_NULL);
}

static void record_name(int64_t comm, word name)
{
	if (comm != RECORD_NULL && name)
		trace_core_record(FACT_MPI_NAME(.comm = comm, .name = word_pointer(name)));
}

/* MPI is asked nothing: the result of MPI_Comm_idup may not be used yet. */
void after_copy(struct call *call, enum object_kind kind, word made, word name)
{
	if (!call_succeeded(call))
		return;

	const struct comm *parent = call->comm;
	struct comm shape = {.kind = kind,
			     .rank = parent->rank,
			     .size = parent->size,
			     .remote_size = parent->remote_size,
			     .local_group = parent->local_group,
			     .remote_group = parent->remote_group};

	record_name(comm_add(comm_handle_at(kind, made), &shape, instance_of(call, 0)), name);
	after_request(call);
}

void after_subset(struct call *call, word comm, word color, word made)
{
	if (!has_made(call, made))
		return;

	struct members members = members_of(handle_at(made));
	bool has_intra_parent = call->comm->size && !call->comm->remote_size;
	uint64_t which = members.hash;

	/* The parts of a communicator that spans worlds need a name that no world owns. */
	if (!which)
		which = has_intra_parent ? (uint64_t)members_leader(handle_at(made), comm)
					 : (uint32_t)color;
	comm_add(handle_at(made), &members.shape, instance_of(call, which));
}

void after_group_subset(struct call *call, word comm, word tag, word made)
{
	if (!has_made(call, made))
		return;

	struct members members = members_of(handle_at(made));
	int64_t parent = comm_find(comm)->number;
	uint64_t which = members.hash;

	if (!which)
		which = hash_pair((uint64_t)members_leader(handle_at(made), comm),
				  (uint64_t)members.shape.size);
	comm_add(handle_at(made), &members.shape,
		 child_of(call, parent, with_repeat(parent, hash_pair(which, (uint32_t)tag))));
}

static void add_in_world(struct call *call, word made, const struct members *members, uint64_t tag)
{
	struct lineage lineage = child_of(call, members->hash ? COMM_WORLD : RECORD_NULL,
					  with_repeat(COMM_WORLD, hash_pair(members->hash, tag)));

	lineage.side = members->side;
	comm_add(handle_at(made), &members->shape, lineage);
}

void after_from_groups(struct call *call, word text_tag, word made)
{
	if (!has_made(call, made))
		return;

	struct members members = members_of(handle_at(made));

	add_in_world(call, made, &members, hash_text(text_tag));
}

static void add_half(word made, struct lineage lineage, int64_t link)
{
	struct members members = members_of(handle_at(made));

	lineage.link = link;
	comm_add(handle_at(made), &members.shape, lineage);
}

void constructor_add_half(struct call *call, word made, int64_t link)
{
	if (has_made(call, made))
		add_half(made, instance_of(call, 0), link);
}

/* Only the leaders' tag and peer communicator count. */
void after_intercomm(struct call *call, word leader, word peer_comm, word remote_leader, word tag,
		     word made)
{
	if (!has_made(call, made))
		return;

	struct members members = members_of(handle_at(made));
	int64_t link = RECORD_NULL;

	if (members.hash) {
		add_in_world(call, made, &members, 0);
		return;
	}
	if (call->comm->rank == (int)leader)
		link = (int64_t)(hash_pair((uint32_t)tag, (uint32_t)comm_find(peer_comm)->rank) +
				 hash_pair((uint32_t)tag, (uint32_t)remote_leader));
	add_half(made, instance_of(call, 0), link);
}

void after_connect(struct call *call, word root, word port, word made)
{
	bool knows_port = call_succeeded(call) && call->comm->size && call->comm->rank == (int)root;

	constructor_add_half(call, made, knows_port ? (int64_t)hash_text(port) : RECORD_NULL);
}

void after_join(struct call *call, word made)
{
	if (has_made(call, made))
		add_half(made, child_of(call, RECORD_NULL, 0),
			 (int64_t)hash_text((word)call_name(call)));
}

/* Attributes' callbacks still use the handle, so it is forgotten afterwards. */
void before_free(struct call *call, enum object_kind kind, word address)
{
	call->freed_handle = address ? comm_handle_at(kind, address) : 0;

	struct comm *comm = kind == OBJECT_COMM ? comm_find(call->freed_handle)
						: comm_find_object(kind, call->freed_handle);

	state_lock();
	comm->references++;
	state_unlock();
	collective_begin(call, comm, RECORD_NULL, RECORD_NULL, RECORD_NULL);
}

void after_free(struct call *call)
{
	if (call_succeeded(call))
		comm_remove(call->comm, call->freed_handle);
	state_lock();
	comm_release(call->comm);
	state_unlock();
}

void after_name(struct call *call, enum object_kind kind, word handle, word name)
{
	if (call_succeeded(call))
		record_name(
			(kind == OBJECT_COMM ? comm_find(handle) : comm_find_object(kind, handle))
				->number,
			name);
}
