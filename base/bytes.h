/* A growing run of bytes, and varints in it. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "base/varint.h"

typedef VECTOR(uint8_t) byte_list;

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
	uint8_t *end = put_varint(bytes_room(bytes, VARINT_MAX_BYTES), value);

	bytes->count = (size_t)(end - bytes->items);
}

/* Never reads at or past `end`. */
static inline uint64_t bytes_take_varint(const uint8_t **next, const uint8_t *end)
{
	return take_varint_within(next, (size_t)(end - *next));
}
