/* The program's MPI library: its ABI, and the functions that the collector itself calls. Those
 * only ask; none communicates. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "collectors/core/object.h"
#include "common/mpi_codes.h"
#include "common/record.h"
#include "mpi/types.h"

/* A library may lack those of MPI 4. */
/* clang-format off */
#define LIBRARY_FUNCTIONS(X) \
	X(Init) X(Initialized) X(Query_thread) X(Error_string) \
	X(Type_size_x) X(Type_size_c) X(Get_count_c) X(Test_cancelled) \
	X(Request_get_status) X(Info_get_valuelen) X(Comm_rank) X(Comm_size) \
	X(Comm_group) X(Comm_remote_group) X(Comm_test_inter) X(Comm_get_parent) \
	X(Group_size) X(Group_rank) X(Group_translate_ranks) X(Group_free) \
	X(Group_from_session_pset) X(Topo_test) X(Cartdim_get) X(Cart_shift) \
	X(Graph_neighbors_count) X(Dist_graph_neighbors_count)
/* clang-format on */

#define DECLARE_FUNCTION(name) function name;

enum {
	STATUS_MAX_BYTES = 32,
	RANK_UNDEFINED = -32766,
	TYPE_SLOTS = 256,
};

enum abi {
	ABI_OPEN_MPI,
	ABI_MPICH,    /* also Intel MPI's, MVAPICH's and Cray's */
	ABI_STANDARD, /* of MPI 5 */
};

/* Set before the first call is recorded. */
struct library {
	enum abi abi;
	bool is_mpich; /* by whichever ABI */
	bool keeps_polls;
	bool wants_sites;

	uint32_t handle_bytes;
	word handle_mask;
	word world, self, comm_null, request_null, type_null, info_null, no_op, byte;
	word in_place, status_ignore;

	int any_source, any_tag, proc_null, root, thread_multiple;
	int error_class_mask, error_truncate, error_in_status, error_pending;
	int cartesian, graph, distributed_graph;
	uint32_t status_bytes;
	int status_source; /* the index of MPI_SOURCE among its ints; MPI_TAG and MPI_ERROR follow
			    */

	LIBRARY_FUNCTIONS(DECLARE_FUNCTION)
};

extern struct library mpi;

/* Whether the object is an MPI library whose ABI we know. */
bool library_is_known(const struct object *object);

/* Takes the known library that has this copy of the wrappers as the one to trace, if there is
 * none. Returns whether it is the traced one. */
bool library_attach(int copy);
void library_detach(void);
/* The traced library's copy, or COPY_NONE. */
int library_copy(void);

/* One lock guards all that threads share. It is never held during a call to MPI, and not taken
 * unless the program may call MPI from several threads at once. */
extern bool state_is_shared;
extern pthread_mutex_t state_mutex;

static inline void state_lock(void)
{
	if (state_is_shared)
		pthread_mutex_lock(&state_mutex);
}

static inline void state_unlock(void)
{
	if (state_is_shared)
		pthread_mutex_unlock(&state_mutex);
}

static inline word handle_of(word argument)
{
	return argument & mpi.handle_mask;
}

static inline word handle_address(word array, int index)
{
	return array + (word)index * mpi.handle_bytes;
}

static inline word handle_at(word address)
{
	if (mpi.abi == ABI_MPICH)
		return *(const uint32_t *)word_pointer(address);
	return *(const word *)word_pointer(address);
}

/* A rank argument as records have it. */
static inline int peer_of(word argument)
{
	int rank = (int)argument;

	if (rank >= 0)
		return rank;
	return rank == mpi.any_source ? PEER_ANY : rank == mpi.root ? PEER_ROOT : PEER_NONE;
}

static inline int tag_of(word argument)
{
	return (int)argument == mpi.any_tag ? TAG_ANY : (int)argument;
}

static inline int error_class(int code)
{
	return code & mpi.error_class_mask;
}

/* The predefined types in use, each as its handle times 256 plus its size, which is 0 until it is
 * asked. Others can be freed and their handles reused, so they are asked every time. */
extern _Atomic word predefined_types[TYPE_SLOTS];

/* Open MPI's are 512 bytes apart, and the other ABIs number theirs in the lowest byte. */
static inline _Atomic word *type_slot(word type)
{
	return &predefined_types[(type ^ type >> 9) % TYPE_SLOTS];
}

/* Negative for a handle that the call is about to refuse. */
int64_t type_ask_size(word type);

/* The size of `count` items, or RECORD_NULL if the call is about to refuse them. Only for
 * arguments that count: MPI ends the job when asked the size of a bad type. */
static inline int64_t type_bytes(int64_t count, word argument)
{
	word type = handle_of(argument);
	/* Relaxed: the word says all. */
	word known = atomic_load_explicit(type_slot(type), memory_order_relaxed);
	int64_t size = (uint8_t)known;
	int64_t bytes;

	if (count <= 0)
		return count ? RECORD_NULL : 0;
	if (known >> 8 != type || !size)
		size = type_ask_size(type);
	return size < 0 || __builtin_mul_overflow(count, size, &bytes) ? RECORD_NULL : bytes;
}

static inline int status_source(word status)
{
	return int_at(status, mpi.status_source);
}

static inline int status_tag(word status)
{
	return int_at(status, mpi.status_source + 1);
}

static inline int status_error(word status)
{
	return int_at(status, mpi.status_source + 2);
}

bool status_is_cancelled(word status);

/* For the standard ABI, which does not say where a status keeps this. */
int64_t status_ask_bytes(word status);

/* Read in place, since MPI_Get_count needs a type that the program may have freed by now. */
static inline int64_t status_bytes(word status)
{
	int64_t bytes;

	if (mpi.abi == ABI_STANDARD)
		return status_ask_bytes(status);
	if (mpi.abi == ABI_MPICH)
		return (uint32_t)int_at(status, 0) | (int64_t)((uint32_t)int_at(status, 1) >> 1)
							     << 32;
	memcpy(&bytes, word_pointer(status + 4 * sizeof(int)), sizeof(bytes));
	return bytes;
}
