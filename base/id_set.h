/* A set of numbers that mostly lie close together, at about a bit for each number in their range.
 * All zeros is an empty one. */
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "base/memory.h"

struct id_set {
	struct map blocks; /* by a block's number: where its words end */
	VECTOR(uint64_t) words;
	/* The block that was asked for last. */
	int64_t block;
	size_t block_end; /* 0 if it has no member */
};

void id_set_add(struct id_set *set, int64_t id);
bool id_set_has(struct id_set *set, int64_t id);
void id_set_clear(struct id_set *set);
