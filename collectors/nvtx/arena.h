/* Memory that is handed out in pieces and freed as a whole. It takes no lock, so a fork or a signal
 * may come at any time. Not malloc: a thread's first call of that reserves 64 MiB of addresses. */
#pragma once

#include <stddef.h>

/* All zeros is an empty one. */
struct arena {
	struct arena_block *_Atomic latest;
};

/* Zeroed, and aligned for a pointer. NULL when out of memory. Keeps errno. */
void *arena_allocate(struct arena *arena, size_t bytes);
void arena_free(struct arena *arena);
