/* Numbers in seven bits a byte, the lowest first; and differences as zigzag numbers. */
#pragma once

#include <stdint.h>

enum {
	VARINT_MAX_BYTES = 10,
};

static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

static inline uint8_t *put_difference(uint8_t *out, uint64_t value, uint64_t *before)
{
	uint64_t difference = value - *before;

	*before = value;
	return put_varint(out, difference << 1 ^ (0 - (difference >> 63)));
}

static inline uint64_t take_varint(const uint8_t **in)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = *(*in)++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

static inline uint64_t take_difference(const uint8_t **in, uint64_t *before)
{
	uint64_t zigzag = take_varint(in);

	return *before += zigzag >> 1 ^ (0 - (zigzag & 1));
}
