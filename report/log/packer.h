/* Packs records into the chunks of a log, in memory. */
#pragma once

#include <zstd.h>

#include "base/memory.h"
#include "common/fact.h"
#include "report/log/chunk.h"

struct packer {
	VECTOR(uint8_t) sealed; /* whole chunks, for the owner to write and empty */

	struct chunk_header open; /* no words: there is no open chunk */
	struct chunk_history history;
	ZSTD_CCtx *zstd;
	size_t body_bytes;
	size_t time_bytes;
	uint8_t body[CHUNK_MAX_BYTES];
	uint8_t times[CHUNK_MAX_BYTES];
};

struct packer *packer_new(void);
void packer_free(struct packer *packer);

/* Adds a sound record. `serial` is that of the stream's last event before it. The header comes
 * apart from the record, because the program could change its ring after the check. */
void packer_add(struct packer *packer, uint32_t stream, uint64_t serial, uint64_t header,
		const uint64_t *record);

void packer_add_fact(struct packer *packer, uint32_t stream, uint64_t serial, uint32_t image,
		     uint64_t ticks, struct fact fact);

/* The quick way on from packer_add(), for the stream's next `words` words. It adds records while
 * they are not raw, have a shape that the open chunk has seen, and fit in it, and while there is
 * any allowance left, from which each takes its type's price. Returns how many words it added. */
uint32_t packer_add_familiar(struct packer *packer, const uint64_t *records, uint64_t words,
			     const uint16_t prices[RECORD_TYPES], int64_t *allowance);

/* The serial number of the last event that was added. */
static inline uint64_t packer_serial(const struct packer *packer)
{
	return packer->open.serial + packer->open.events;
}

/* Closes the open chunk, if there is one. */
void packer_seal(struct packer *packer);
