/* Turns one chunk of a log back into records. It trusts nothing in the file. */
#pragma once

#include <sys/types.h>

#include "report/log/chunk.h"

struct unpacker *unpacker_new(void);
void unpacker_free(struct unpacker *unpacker);

/* Returns `header->words` words of sound records, good until the next call, or NULL. */
const uint64_t *unpack_chunk(struct unpacker *unpacker, int file, off_t offset,
			     const struct chunk_header *header);
