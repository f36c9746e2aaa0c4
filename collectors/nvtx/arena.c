#include "collectors/nvtx/arena.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
	FIRST_BLOCK_BYTES = 4096,
	MAX_BLOCK_BYTES = 1024 * 1024,
};

struct arena_block {
	struct arena_block *older;
	size_t bytes;
	_Atomic size_t used_bytes; /* both with this header */
};

static void *allocate_in_new_block(struct arena *arena, struct arena_block *full, size_t wanted)
{
	int saved_errno = errno;
	size_t used_bytes = sizeof(struct arena_block) + wanted;
	size_t bytes = full ? 2 * full->bytes : FIRST_BLOCK_BYTES;

	if (bytes > MAX_BLOCK_BYTES)
		bytes = MAX_BLOCK_BYTES;
	if (bytes < used_bytes)
		bytes = used_bytes;

	struct arena_block *block =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	errno = saved_errno;
	if (block == MAP_FAILED)
		return NULL;
	block->older = full;
	block->bytes = bytes;
	block->used_bytes = used_bytes;
	while (!atomic_compare_exchange_weak(&arena->latest, &block->older, block))
		continue;
	return block + 1;
}

void *arena_allocate(struct arena *arena, size_t bytes)
{
	struct arena_block *block = arena->latest;
	size_t wanted = (bytes + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
	size_t start = block ? atomic_fetch_add(&block->used_bytes, wanted) : 0;

	if (block && start + wanted <= block->bytes)
		return (char *)block + start;
	return allocate_in_new_block(arena, block, wanted);
}

void arena_free(struct arena *arena)
{
	for (struct arena_block *block = atomic_exchange(&arena->latest, NULL), *older; block;
	     block = older) {
		older = block->older;
		munmap(block, block->bytes);
	}
}
