/* Numbers as protocol buffers have them: seven bits a byte, the lowest first. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	VARINT_MAX_BYTES = 10,
};

/* Makes a number near zero a small one, whatever its sign. */
static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (0 - ((uint64_t)value >> 63));
}

static inline int64_t unzigzag(uint64_t value)
{
	return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; __builtin_expect(value >= 0x80, 0); value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

static inline uint8_t *put_difference(uint8_t *out, uint64_t value, uint64_t *before)
{
	uint64_t difference = value - *before;

	if (!difference) {
		*out = 0;
		return out + 1;
	}
	*before = value;
	return put_varint(out, zigzag((int64_t)difference));
}

/* Reads `room` bytes at most. */
static inline uint64_t take_varint_within(const uint8_t **in, size_t room)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64 && room; shift += 7, room--) {
		uint8_t byte = *(*in)++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

/* For a buffer that has VARINT_MAX_BYTES to spare at its end. */
static inline uint64_t take_varint(const uint8_t **in)
{
	return __builtin_expect(**in < 0x80, 1) ? *(*in)++
						: take_varint_within(in, VARINT_MAX_BYTES);
}

static inline uint64_t take_difference(const uint8_t **in, uint64_t *before)
{
	return *before += (uint64_t)unzigzag(take_varint(in));
}
