/* The format of a log: chunks, one after another, that are only ever appended.
 *
 * A chunk holds consecutive records of one stream. Stream 0 is the task's own, and has only facts.
 * After the header come two zstd frames with checksums, the body and the times. Before zstd, a
 * record is, in the body:
 *
 *	its type, one byte; or 0 and a varint of the header's low half, if the latest record of that
 *	type in this chunk had other flags or another length
 *	its subject, a varint
 *	each field, as a zigzag varint of its difference from that record's; or, if raw, its bytes
 *
 * and in the times a zigzag varint of its ticks less those of the timed record before it. Each
 * chunk is therefore read on its own, and after a kill every chunk but a torn last one is good.
 *
 * A chunk whose `serial` goes back to 0 replaces all earlier ones of its stream. --summary logs the
 * calls that are pending so.
 */
#pragma once

#include <stddef.h>

#include "base/varint.h"
#include "common/hash.h"
#include "common/record.h"

#define CHUNK_MAGIC UINT32_C(0x31637274) /* "trc1" */
#define LOG_SUFFIX ".log"

enum {
	TASK_STREAM = 0,
	CHUNK_MAX_WORDS = 64 * 1024,
	/* For either frame, before zstd. */
	CHUNK_MAX_BYTES = CHUNK_MAX_WORDS * (VARINT_MAX_BYTES + 1),
};

struct chunk_header {
	uint32_t magic;
	uint32_t stream;
	uint64_t serial; /* of the stream's last event before this chunk, kept or not */
	uint64_t ticks;	 /* of its latest record */
	uint32_t events;
	uint32_t words;
	uint32_t body_bytes;
	uint32_t time_bytes;
	uint64_t check; /* of the fields above */
};

_Static_assert(sizeof(struct chunk_header) == 48, "the chunk's header is part of the format");

/* What the packer and the unpacker both remember within a chunk. */
struct chunk_history {
	uint64_t ticks;
	uint32_t shapes[RECORD_TYPES];
	uint64_t fields[RECORD_TYPES][RECORD_MAX_FIELDS];
};

static inline void chunk_history_reset(struct chunk_history *history)
{
	history->ticks = 0;
	memset(history->shapes, 0, sizeof(history->shapes));
}

static inline void chunk_history_reshape(struct chunk_history *history, uint32_t shape)
{
	history->shapes[record_type(shape)] = shape;
	memset(history->fields[record_type(shape)], 0, sizeof(*history->fields));
}

static inline uint64_t chunk_check(const struct chunk_header *header)
{
	return hash_bytes(0, header, offsetof(struct chunk_header, check));
}

static inline size_t chunk_bytes(const struct chunk_header *header)
{
	return sizeof(*header) + header->body_bytes + header->time_bytes;
}
