#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/hash.h"

/* The value that `percent` of the others are below, or 0 of none. Reorders the values, in a time
 * that is linear in their number. */
int64_t quantile_of(int64_t *values, size_t count, int percent);

static inline int64_t median_of(int64_t *values, size_t count)
{
	return quantile_of(values, count, 50);
}

/* One of `count` indexes, rising, from all over those below `total`. They are not at even
 * distances, which may be those of the unusual iterations. */
static inline size_t sample_index(size_t index, size_t count, size_t total)
{
	return index * total / count + hash_word(1, index) % (total / count);
}

static inline bool are_near(int64_t one, int64_t other)
{
	return 2 * one <= 3 * other && 2 * other <= 3 * one;
}
