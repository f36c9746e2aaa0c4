#include "base/id_set.h"

enum {
	BLOCK_SHIFT = 12,
	WORD_BITS = 64,
	BLOCK_WORDS = (1 << BLOCK_SHIFT) / WORD_BITS,
};

static void go_to_block(struct id_set *set, int64_t id)
{
	int64_t block = id >> BLOCK_SHIFT;

	if (block == set->block)
		return;

	const int64_t *end = map_find(&set->blocks, &block, sizeof(block));

	set->block = block;
	set->block_end = end ? (size_t)*end : 0;
}

static uint64_t *word_of(const struct id_set *set, int64_t id)
{
	return &set->words.items[set->block_end - BLOCK_WORDS +
				 (uint64_t)id / WORD_BITS % BLOCK_WORDS];
}

void id_set_add(struct id_set *set, int64_t id)
{
	go_to_block(set, id);
	if (!set->block_end) {
		set->block_end = set->words.count += BLOCK_WORDS;
		vector_reserve(&set->words, set->words.count);
		*map_at(&set->blocks, &set->block, sizeof(set->block)) = (int64_t)set->block_end;
	}
	*word_of(set, id) |= UINT64_C(1) << (uint64_t)id % WORD_BITS;
}

bool id_set_has(struct id_set *set, int64_t id)
{
	go_to_block(set, id);
	return set->block_end && *word_of(set, id) >> (uint64_t)id % WORD_BITS & 1;
}

void id_set_clear(struct id_set *set)
{
	map_clear(&set->blocks);
	free(set->words.items);
	*set = (struct id_set){0};
}
