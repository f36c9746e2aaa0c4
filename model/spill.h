/* Arrays that together are too large for memory. Each is a mapped temporary file, and a thread
 * hands their pages back to the kernel whenever too many are resident. */
#pragma once

#include <stddef.h>

struct spill;

/* NULL, after a warning, if that thread cannot be started. */
struct spill *spill_begin(size_t resident_bytes);
void spill_end(struct spill *spill);

/* Zeroed. The array is in ordinary memory if `spill` is NULL, or if there is no room for a file. */
void *spill_allocate(struct spill *spill, size_t count, size_t size);
void spill_free(struct spill *spill, void *array);
