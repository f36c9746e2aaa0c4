/* NCCL's communicators, each with an id that all its members work out alike. Any thread may call
 * these. */
#pragma once

#include <stdint.h>

struct communicator {
	void *_Atomic handle; /* NULL once destroyed */
	int64_t id;	      /* RECORD_NULL if its making was not seen */
	int rank;	      /* -1 if unknown, as is the size */
	int size;
	_Atomic uint64_t splits;
	struct communicator *older;
};

/* `seed` is a hash of something that the members share. With a size of -1, NCCL is asked later. */
void communicator_add(void *handle, uint64_t seed, int rank, int size);

/* Never NULL. The communicator must be ready for use. */
struct communicator *communicator_find(void *handle);

void communicator_forget(void *handle);
