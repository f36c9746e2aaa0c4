/* Collective calls. Their bytes are the sizes of the data in this rank's send and receive
 * buffers; with MPI_IN_PLACE, those of the same call without it. An argument that MPI ignores on
 * this rank may be garbage, and is not looked at. */
#include "mpi/comm.h"
#include "mpi/event.h"

void collective_begin(struct call *call, struct comm *comm, int64_t root, int64_t send_bytes,
		      int64_t receive_bytes)
{
	state_lock();

	int64_t instance = comm->collectives++;

	state_unlock();
	call->comm = comm;
	call->operation.kind = REQUEST_COLLECTIVE;
	call->operation.envelope =
		(struct envelope){comm->number, root, receive_bytes, send_bytes, instance};
	if (call->info->form == FORM_PERSISTENT)
		send_bytes = receive_bytes = RECORD_NULL; /* its starts move the data */
	CALL_BEGIN(call, mpi_collective, comm->number, instance, root, send_bytes, receive_bytes);
}

/* Finds the communicator. Without its size nothing can be said of the arguments, and then the
 * call has been begun and NULL is returned. */
static struct comm *find_sized(struct call *call, word handle, int64_t root)
{
	struct comm *comm = comm_find(handle);

	if (likely(comm->size))
		return comm;
	collective_begin(call, comm, root, RECORD_NULL, RECORD_NULL);
	return NULL;
}

static int64_t count_at(const struct call *call, blocks data, int index)
{
	if (data->shape == BLOCKS_SAME)
		return call_count(call, data->count);
	if (!data->count)
		return -1;
	if (call->info->is_large)
		return ((const int64_t *)word_pointer(data->count))[index];
	return int_at(data->count, index);
}

static int64_t block_bytes(const struct call *call, blocks data, int index)
{
	word type = data->type;

	if (data->shape == BLOCKS_TYPES && type)
		type = handle_at(handle_address(type, index));
	return type_bytes(count_at(call, data, index), type);
}

/* The size of the first `count` blocks, less those that have a bit in `absent`. */
static int64_t present_bytes(const struct call *call, blocks data, int count, uint64_t absent)
{
	int64_t sum = 0;

	if (data->shape == BLOCKS_SAME) {
		int present = count - __builtin_popcountll(absent);

		return __builtin_mul_overflow(count_at(call, data, 0), present, &sum)
			       ? RECORD_NULL
			       : type_bytes(sum, data->type);
	}
	for (int index = 0; index < count; index++, absent >>= 1) {
		if (absent & 1)
			continue;

		int64_t part = data->shape == BLOCKS_TYPES ? block_bytes(call, data, index)
							   : count_at(call, data, index);

		if (part < 0 || __builtin_add_overflow(sum, part, &sum))
			return RECORD_NULL;
	}
	return data->shape == BLOCKS_TYPES ? sum : type_bytes(sum, data->type);
}

static int64_t total_bytes(const struct call *call, blocks data, int count)
{
	return present_bytes(call, data, count, 0);
}

static bool is_root(const struct comm *comm, int root)
{
	return comm->remote_size ? root == PEER_ROOT : root == comm->rank;
}

/* On an inter-communicator, the root's own group gives and gets nothing. */
static bool is_leaf(int root)
{
	return root >= 0;
}

void before_barrier(struct call *call, word handle)
{
	collective_begin(call, comm_find(handle), RECORD_NULL, 0, 0);
}

void before_broadcast(struct call *call, word handle, word root_argument, blocks data)
{
	int root = peer_of(root_argument);
	struct comm *comm = find_sized(call, handle, root);

	if (!comm)
		return;

	int64_t bytes = root == PEER_NONE ? 0 : same_bytes(call, data);

	collective_begin(call, comm, root, is_root(comm, root) ? bytes : 0,
			 is_root(comm, root) ? 0 : bytes);
}

void before_reduce(struct call *call, word handle, word root_argument, blocks data)
{
	int root = peer_of(root_argument);
	struct comm *comm = find_sized(call, handle, root);

	if (!comm)
		return;

	int64_t bytes = root == PEER_NONE ? 0 : same_bytes(call, data);

	collective_begin(call, comm, root, is_leaf(root) ? bytes : 0,
			 is_root(comm, root) ? bytes : 0);
}

void before_all_reduce(struct call *call, word handle, bool is_exclusive, blocks data)
{
	struct comm *comm = find_sized(call, handle, RECORD_NULL);

	if (!comm)
		return;

	int64_t bytes = same_bytes(call, data);

	collective_begin(call, comm, RECORD_NULL, bytes,
			 is_exclusive && comm->rank == 0 ? 0 : bytes);
}

void before_reduce_scatter(struct call *call, word handle, blocks received)
{
	struct comm *comm = find_sized(call, handle, RECORD_NULL);

	if (comm)
		collective_begin(call, comm, RECORD_NULL, total_bytes(call, received, comm->size),
				 block_bytes(call, received, comm->rank));
}

/* A gather or scatter: each leaf has one block, and the root has them all. */
static void begin_tree(struct call *call, word handle, int root, bool is_gather, word leaf_buffer,
		       blocks at_leaf, blocks at_root)
{
	struct comm *comm = find_sized(call, handle, root);

	if (!comm)
		return;

	int64_t all = is_root(comm, root) ? total_bytes(call, at_root, comm_peers(comm)) : 0;
	int64_t own = 0;

	if (is_leaf(root))
		own = is_root(comm, root) && leaf_buffer == mpi.in_place
			      ? block_bytes(call, at_root, comm->rank)
			      : same_bytes(call, at_leaf);
	collective_begin(call, comm, root, is_gather ? own : all, is_gather ? all : own);
}

void before_gather(struct call *call, word handle, word root, word send_buffer, blocks sent,
		   blocks received)
{
	begin_tree(call, handle, peer_of(root), true, send_buffer, sent, received);
}

void before_scatter(struct call *call, word handle, word root, word receive_buffer, blocks sent,
		    blocks received)
{
	begin_tree(call, handle, peer_of(root), false, receive_buffer, received, sent);
}

void before_all_gather(struct call *call, word handle, word send_buffer, blocks sent,
		       blocks received)
{
	struct comm *comm = find_sized(call, handle, RECORD_NULL);

	if (!comm)
		return;

	bool is_in_place = send_buffer == mpi.in_place && !comm->remote_size;

	collective_begin(call, comm, RECORD_NULL,
			 is_in_place ? block_bytes(call, received, comm->rank)
				     : same_bytes(call, sent),
			 total_bytes(call, received, comm_peers(comm)));
}

void before_all_to_all(struct call *call, word handle, word send_buffer, blocks sent,
		       blocks received)
{
	struct comm *comm = find_sized(call, handle, RECORD_NULL);

	if (!comm)
		return;

	int64_t bytes = total_bytes(call, received, comm_peers(comm));

	collective_begin(call, comm, RECORD_NULL,
			 send_buffer == mpi.in_place ? bytes
						     : total_bytes(call, sent, comm_peers(comm)),
			 bytes);
}

static struct neighbors grid_neighbors(word handle)
{
	int dimensions = 0;
	uint64_t absent = 0;

	mpi.Cartdim_get(handle, &dimensions);
	for (int edge = 0; edge < 2 * dimensions && edge < 64; edge += 2) {
		int before = 0;
		int after = 0;

		mpi.Cart_shift(handle, edge / 2, 1, &before, &after);
		absent |= (uint64_t)((before == mpi.proc_null) | (after == mpi.proc_null) << 1)
			  << edge;
	}
	return (struct neighbors){true, 2 * dimensions, 2 * dimensions, absent};
}

static struct neighbors find_neighbors(word handle, int rank)
{
	struct neighbors found = {.is_known = true};
	int topology = 0;
	int is_weighted;

	mpi.Topo_test(handle, &topology);
	if (topology == mpi.cartesian)
		return grid_neighbors(handle);
	if (topology == mpi.distributed_graph)
		mpi.Dist_graph_neighbors_count(handle, &found.sources, &found.destinations,
					       &is_weighted);
	if (topology == mpi.graph) {
		mpi.Graph_neighbors_count(handle, rank, &found.sources);
		found.destinations = found.sources;
	}
	return found;
}

void before_neighbors(struct call *call, word handle, bool is_gather, blocks sent, blocks received)
{
	struct comm *comm = find_sized(call, handle, RECORD_NULL);

	if (!comm)
		return;
	/* No lock: a communicator has one collective call at a time. */
	if (!comm->neighbors.is_known)
		comm->neighbors = find_neighbors(handle, comm->rank);

	struct neighbors neighbors = comm->neighbors;

	collective_begin(
		call, comm, RECORD_NULL,
		is_gather ? same_bytes(call, sent)
			  : present_bytes(call, sent, neighbors.destinations, neighbors.absent),
		present_bytes(call, received, neighbors.sources, neighbors.absent));
}
