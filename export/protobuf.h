/* Writes the wire format of protocol buffers. */
#pragma once

#include "base/bytes.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
};

static inline void proto_tag(byte_list *message, int field, enum wire_type type)
{
	bytes_add_varint(message, (uint64_t)field << 3 | type);
}

static inline void proto_integer(byte_list *message, int field, int64_t value)
{
	proto_tag(message, field, WIRE_VARINT);
	bytes_add_varint(message, (uint64_t)value);
}

/* A fixed64 or a double, from a little-endian host. */
static inline void proto_fixed(byte_list *message, int field, const void *eight_bytes)
{
	proto_tag(message, field, WIRE_FIXED64);
	bytes_add(message, eight_bytes, sizeof(uint64_t));
}

static inline void proto_bytes(byte_list *message, int field, const void *bytes, size_t size)
{
	proto_tag(message, field, WIRE_BYTES);
	bytes_add_varint(message, size);
	bytes_add(message, bytes, size);
}

static inline void proto_text(byte_list *message, int field, const char *text)
{
	proto_bytes(message, field, text, strlen(text));
}

/* Moves `inner` into the message, and leaves it empty. */
static inline void proto_nest(byte_list *message, int field, byte_list *inner)
{
	proto_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}
