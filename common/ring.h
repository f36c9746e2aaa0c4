/* A ring: the shared memory through which one thread hands records to the recorder.
 *
 * `head` and `tail` count words and never wrap. A record starts at words[position % capacity]
 * and is contiguous: one that starts near the end runs on into a spare area. Whatever happens
 * to the writer, the records before `head` are whole.
 *
 * Most threads record little, so a ring starts as one small file: its header, its first buffer and,
 * for the OS runtime, a table of tallies. When a buffer fills, the writer moves on to a larger one,
 * in a file of its own, and notes the position in the header. The recorder follows when it has read
 * that far, and removes the buffer that it leaves.
 */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>

#include "common/record.h"
#include "common/session.h"
#include "common/tally.h"

#define RING_FILE_PREFIX "ring-"

enum {
	/* For --buffer-size, up to which a ring grows. */
	RING_MIN_BYTES = 64 * 1024,
	RING_DEFAULT_BYTES = 1024 * 1024,
	RING_MAX_BYTES = 1024 * 1024 * 1024,

	RING_FIRST_WORDS = 512,
	RING_MAX_MOVES = 15,
	RING_NAME_BYTES = 32,
};

struct ring {
	/* Set before the ring is announced. */
	uint32_t stream;
	uint32_t image;

	/* For each buffer that the thread has left, the head at that time plus 1. It is written
	 * before any later head is published. */
	_Atomic uint64_t moves[RING_MAX_MOVES];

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

	alignas(64) uint64_t first_words[2 * RING_FIRST_WORDS];
};

_Static_assert(offsetof(struct ring, first_words) == 320, "the header is part of the format");

/* The buffer that one end of a ring is in. Each end has its own copy. */
struct ring_buffer {
	uint64_t *words;
	uint64_t mask;	 /* the capacity in words, a power of two, less 1 */
	uint64_t start;	 /* the position of its first record */
	uint32_t number; /* from 0 */
};

static inline size_t ring_file_bytes(bool has_tallies)
{
	return sizeof(struct ring) + (has_tallies ? sizeof(struct tally_table) : 0);
}

static inline struct tally_table *ring_tallies(struct ring *ring)
{
	return (struct tally_table *)(ring + 1);
}

static inline struct ring_buffer ring_first_buffer(struct ring *ring)
{
	return (struct ring_buffer){.words = ring->first_words, .mask = RING_FIRST_WORDS - 1};
}

/* With the spare area, which need not exceed the longest record that fits. */
static inline size_t ring_buffer_bytes(uint64_t capacity)
{
	return (capacity + (capacity < RECORD_MAX_WORDS ? capacity : RECORD_MAX_WORDS)) *
	       sizeof(uint64_t);
}

/* The name, within the session's folder, of the file that has a stream's buffer of this number. */
void ring_file_name(char name[RING_NAME_BYTES], uint32_t stream, uint32_t buffer);

void ring_buffer_unmap(const struct ring_buffer *buffer);

/* The rest is for the writer's end. */

/* Makes the next stream's ring, and tells the recorder. Returns NULL, with errno, on failure. */
struct ring *ring_create(struct session *session, const char *folder, uint32_t image,
			 bool has_tallies);

/* The position up to which the buffer may be written. */
static inline uint64_t ring_room_end(const struct ring *ring, const struct ring_buffer *buffer)
{
	/* Pairs with the store in stream_drain(): words before the tail have been read. */
	uint64_t tail = atomic_load(&ring->tail);

	return (tail > buffer->start ? tail : buffer->start) + buffer->mask + 1;
}

/* A small buffer is read once a period, and grows if that is too seldom. The writer of a large one
 * wakes the recorder. */
bool ring_is_large(const struct session *session, const struct ring_buffer *buffer);

/* The capacity to grow to so that a record of `words` fits, or 0 at --buffer-size. */
uint64_t ring_next_capacity(const struct session *session, const struct ring_buffer *buffer,
			    uint32_t words);

/* Moves the writer to a new, empty buffer. Returns false if there is no room for it. */
bool ring_grow(struct session *session, const char *folder, struct ring *ring,
	       struct ring_buffer *buffer, uint64_t capacity);

/* Wakes the recorder to drain this ring. */
void ring_call_recorder(struct session *session, const struct ring *ring);

/* The stream's bit in the session's `callers`. */
static inline uint64_t ring_caller_bit(uint32_t stream)
{
	return UINT64_C(1) << stream % 64;
}
