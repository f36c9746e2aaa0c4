/* A ring: the file in shared memory through which one thread hands records to the recorder.
 *
 * `head` and `tail` count words and never wrap. A record starts at words[position % capacity]
 * and is contiguous: one that starts near the end runs on into a spare area. Whatever happens
 * to the writer, the records before `head` are whole. The file ends with a table of tallies.
 */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>

#include "common/record.h"
#include "common/tally.h"

#define RING_MAGIC UINT64_C(0x31676e6972637274) /* "trcring1" */
#define RING_FILE_PREFIX "ring-"

enum {
	RING_MIN_BYTES = 64 * 1024,
	RING_DEFAULT_BYTES = 1024 * 1024,
	RING_MAX_BYTES = 1024 * 1024 * 1024,
};

struct ring {
	/* Set before the ring is announced. */
	uint64_t magic;
	uint64_t capacity; /* in words; a power of two */
	uint32_t stream;
	uint32_t image;

	/* The thread writes these. */
	alignas(64) _Atomic uint64_t head;
	_Atomic event_ref last_event;
	_Atomic uint64_t dropped_events;
	_Atomic uint64_t dropped_parts; /* ends, details and facts */
	_Atomic uint64_t first_drop_ticks;
	_Atomic uint64_t last_drop_ticks;

	/* The polling loop in progress, if any. It is updated in place, and becomes a record when
	 * the thread next writes one. The thread writes these too. */
	alignas(64) _Atomic event_ref fold_event;
	_Atomic uint64_t fold_end_ticks;
	_Atomic uint64_t fold_count;

	/* The recorder writes the tail. The thread sets `waiting`, and the recorder clears it. */
	alignas(64) _Atomic uint64_t tail;
	_Atomic uint32_t waiting;

	alignas(64) uint64_t words[];
};

_Static_assert(sizeof(struct ring) == 256, "the ring's header is part of its format");

static inline size_t ring_file_bytes(uint64_t capacity)
{
	return sizeof(struct ring) + (capacity + RECORD_MAX_WORDS) * sizeof(uint64_t) +
	       sizeof(struct tally_table);
}

static inline struct tally_table *ring_tallies(struct ring *ring, uint64_t capacity)
{
	return (struct tally_table *)(ring->words + capacity + RECORD_MAX_WORDS);
}
