/* NCCL's communicators, each with an id that all its members work out alike. Any thread may call
 * these. A `seed` is a hash of something that the members share. */
#pragma once

#include <stdint.h>

struct communicator {
	void *_Atomic handle; /* NULL once destroyed */
	int64_t id;	      /* RECORD_NULL if its making was not seen */
	int rank;	      /* -1 if unknown, as is the size */
	int size;
	/* The operations so far. */
	int64_t collectives;
	int64_t (*messages)[2]; /* by peer: the receives, and the sends; NULL before the first */

	struct child_count *children;
	struct communicator *older;
};

void communicator_add(void *handle, uint64_t seed, int rank, int size);

/* Adds a communicator that is made from `parent`. `callers` stands for the set of the parent's
 * ranks that make this call, and `color` for the part of them that the child has. `place` is where
 * NCCL puts the handle, or NULL if this rank gets none. In a group, or with a non-blocking
 * communicator, NCCL does so only after the call has returned. */
void communicator_add_child(void *parent, uint64_t callers, int color, void *const *place);

/* Takes up the handles that NCCL has put in their places by now. */
void communicators_collect(void);

typedef int nccl_question(void *handle, int *answer);

/* Never NULL. The communicator must be ready for use, since NCCL may be asked for its size. */
struct communicator *communicator_find(void *handle, nccl_question *ask_rank,
				       nccl_question *ask_size);

void communicator_forget(void *handle);
