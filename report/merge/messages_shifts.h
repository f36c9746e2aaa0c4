/* A report's corrections to the numbers of its messages (_mpi_shift), indexed by channel. There are
 * none in most runs, and two for each message in a run whose every message has a tag of its own. */
#pragma once

#include "report/store/scanner.h"

struct channel_key {
	int64_t handle; /* the process's id above bit 32, and its own number for the communicator */
	int64_t tag;
	int32_t peer;
	bool is_receive;
};

struct shift_index {
	struct shift *shifts; /* by slot, then by channel, then by `past` */
	size_t count;
	size_t *slot_ends;
	size_t slot_count;   /* a power of two */
	size_t mapped_bytes; /* 0 if the arrays are in ordinary memory */
};

/* It is to be freed after a failure too. */
int shift_index_read(struct shift_index *index, const struct table_file *file);
void shift_index_free(struct shift_index *index);

/* What to add to the count in a side's `sequence`. Returns false if it was no message after all. */
bool shift_index_find(const struct shift_index *index, struct channel_key channel, int64_t sequence,
		      int64_t *amount);
