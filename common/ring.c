#include "common/ring.h"

#include <stdio.h>
#include <sys/mman.h>

#include "common/session_files.h"

enum {
	GROWTH_FACTOR = 4,
};

void ring_file_name(char name[RING_NAME_BYTES], uint32_t stream, uint32_t buffer)
{
	if (buffer)
		snprintf(name, RING_NAME_BYTES, "buffer-%u-%u", stream, buffer);
	else
		snprintf(name, RING_NAME_BYTES, RING_FILE_PREFIX "%u", stream);
}

void ring_buffer_unmap(const struct ring_buffer *buffer)
{
	if (buffer->number)
		munmap(buffer->words, ring_buffer_bytes(buffer->mask + 1));
}

struct ring *ring_create(struct session *session, const char *folder, uint32_t image,
			 bool has_tallies)
{
	uint32_t stream = atomic_fetch_add(&session->last_stream, 1) + 1;
	char name[RING_NAME_BYTES];

	ring_file_name(name, stream, 0);

	struct ring *ring =
		session_create_file(session, folder, name, ring_file_bytes(has_tallies));

	if (!ring)
		return NULL;
	ring->stream = stream;
	ring->image = image;
	session_post(session, image, FACT_RING_CREATED(.stream = stream));
	return ring;
}

bool ring_is_large(const struct session *session, const struct ring_buffer *buffer)
{
	uint64_t bytes = (buffer->mask + 1) * sizeof(uint64_t);

	return bytes >= RING_DEFAULT_BYTES || bytes >= session->settings.ring_bytes;
}

uint64_t ring_next_capacity(const struct session *session, const struct ring_buffer *buffer,
			    uint32_t words)
{
	uint64_t most = session->settings.ring_bytes / sizeof(uint64_t);
	uint64_t capacity = (buffer->mask + 1) * GROWTH_FACTOR;

	if (buffer->mask + 1 >= most || buffer->number == RING_MAX_MOVES)
		return 0;
	while (capacity < words + words / 2)
		capacity *= GROWTH_FACTOR;
	return capacity < most ? capacity : most;
}

bool ring_grow(struct session *session, const char *folder, struct ring *ring,
	       struct ring_buffer *buffer, uint64_t capacity)
{
	/* Relaxed: only the caller writes it. */
	uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
	char name[RING_NAME_BYTES];

	ring_file_name(name, ring->stream, buffer->number + 1);

	uint64_t *words = session_create_file(session, folder, name, ring_buffer_bytes(capacity));

	if (!words)
		return false;
	/* Pairs with the load in stream_drain(): whoever sees this finds the file. */
	atomic_store(&ring->moves[buffer->number], head + 1);
	ring_buffer_unmap(buffer);
	*buffer = (struct ring_buffer){words, capacity - 1, head, buffer->number + 1};
	return true;
}

void ring_call_recorder(struct session *session, const struct ring *ring)
{
	atomic_fetch_or(&session->callers, ring_caller_bit(ring->stream));
	session_wake_recorder(session);
}
