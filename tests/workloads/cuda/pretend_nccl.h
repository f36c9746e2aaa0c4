/* NCCL's interface, as far as pretend_nccl.c has it. */
#pragma once

#include <stddef.h>

enum {
	NOCOLOR = -1,
	IN_PROGRESS = 7
};

struct unique_id {
	char bytes[128];
};

struct config {
	int is_blocking;
};

struct comm;

int ncclCommInitRank(struct comm **comm, int size, struct unique_id id, int rank);
int ncclCommSplit(struct comm *parent, int color, int key, struct comm **comm,
		  struct config *config);
int ncclCommShrink(struct comm *parent, int *excluded, int count, struct comm **comm,
		   struct config *config, int flags);
int ncclCommGetAsyncError(struct comm *comm, int *state);
int ncclCommDestroy(struct comm *comm);
int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclGroupSimulateEnd(void *estimate);
int ncclAllReduce(void *from, void *to, size_t count, int type, int op, struct comm *comm,
		  void *stream);

/* Does what NCCL's own thread would, some time after a non-blocking call. */
void finish_in_background(void);
