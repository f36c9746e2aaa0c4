/* What a process knows of its communicators. Windows and files are kept in the same way, since
 * they too have members and collective calls. */
#pragma once

#include "mpi/meanings.h"
#include "mpi/table.h"

/* Which neighbours of a topology take part in its collectives. */
struct neighbors {
	bool is_known;
	int sources;
	int destinations;
	uint64_t absent; /* a bit for each edge of a grid that leads to MPI_PROC_NULL */
};

struct comm {
	int64_t number; /* the `comm` of records; RECORD_NULL for a handle that MPI will refuse */
	enum object_kind kind;
	int rank;
	int size;	 /* 0 if its making was not seen */
	int remote_size; /* 0 unless it is an inter-communicator */
	int64_t local_group;
	int64_t remote_group;
	struct neighbors neighbors;

	/* Under the lock. */
	uint32_t references;
	int64_t collectives;

	/* channel.c's, under the lock. */
	struct word_table channels;
	bool is_uncounted;
	uint32_t wildcards;
	uint32_t unnumbered;
	uint32_t kept_channels;
	uint64_t posts;
	uint64_t posts_when_numbered; /* when `unnumbered` was last 0 */
	int64_t generation;

	/* A window's, under the lock. */
	int64_t epochs;
	int64_t access_epoch;
	int64_t exposure_epoch;
	struct word_table lock_epochs;

	/* A file's split collective access. */
	struct operation split_access;
};

extern struct comm comm_world;
/* MPI_COMM_WORLD while it may be used; otherwise a value that no handle has. */
extern word comm_world_handle;

/* Never NULL. Not under the lock. */
struct comm *comm_find_object(enum object_kind kind, word handle);

static inline struct comm *comm_find(word handle)
{
	return handle_of(handle) == comm_world_handle ? &comm_world
						      : comm_find_object(OBJECT_COMM, handle);
}

static inline int comm_peers(const struct comm *comm)
{
	return comm->remote_size ? comm->remote_size : comm->size;
}

/* Where a communicator comes from: see mpi_comm in records.def. */
struct lineage {
	int64_t parent;
	uint64_t key;
	int64_t link;
	bool side;
	const char *made_by;
};

/* Records a new object with the kind, rank, sizes and groups of `shape`, and files it under
 * `handle`. Returns its number. */
int64_t comm_add(word handle, const struct comm *shape, struct lineage lineage);
void comm_record(const struct comm *comm, struct lineage lineage);
void comm_remove(struct comm *comm, word handle);

/* The handle at an address where MPI keeps one of this kind. */
word comm_handle_at(enum object_kind kind, word address);

/* Under the lock. */
void comm_destroy(struct comm *comm);

static inline void comm_release(struct comm *comm)
{
	if (--comm->references == 0)
		comm_destroy(comm);
}

/* Begins the call's event as the next collective on `comm`, or prepares a persistent one. */
void collective_begin(struct call *call, struct comm *comm, int64_t root, int64_t send_bytes,
		      int64_t receive_bytes);
