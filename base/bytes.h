/* A growing run of bytes, and numbers in it as protocol buffers have them: seven bits a byte. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

typedef VECTOR(uint8_t) byte_list;

enum {
	VARINT_MAX_BYTES = 10,
};

/* Where the next `size` bytes may be written. The caller then adds to the count. */
static inline uint8_t *bytes_room(byte_list *bytes, size_t size)
{
	if (!bytes->items || bytes->count + size > bytes->capacity)
		vector_reserve(bytes, bytes->count + size + 1);
	return bytes->items + bytes->count;
}

static inline void bytes_add(byte_list *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(bytes_room(bytes, size), data, size);
	bytes->count += size;
}

static inline void bytes_add_varint(byte_list *bytes, uint64_t value)
{
	uint8_t *next = bytes_room(bytes, VARINT_MAX_BYTES);

	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8_t)(value | 0x80);
	*next++ = (uint8_t)value;
	bytes->count = (size_t)(next - bytes->items);
}

/* Never reads at or past `end`. */
static inline uint64_t bytes_take_varint(const uint8_t **next, const uint8_t *end)
{
	uint64_t value = 0;

	for (int shift = 0; *next < end && shift < 64; shift += 7) {
		uint8_t byte = *(*next)++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}
