/* Who is in a communicator, as ranks of this process's world. */
#pragma once

#include "mpi/comm.h"

struct members {
	struct comm shape; /* for comm_add() */
	/* The same in all members. It is 0 if some are of another world, whose ranks are not
	 * ours to know. */
	uint64_t hash;
	bool side;
};

/* Asks MPI, and records each group that is new. */
struct members members_of(word comm);

/* The rank in `parent` of rank 0 of `comm`. Both are intra-communicators. */
int members_leader(word comm, word parent);

/* Records the world's group, and returns its hash. */
int64_t members_record_world(int size);

/* The group of the world, to be freed; 0 if MPI is not running. In lifetime.c. */
word world_group(void);
