/* A hash table from words to pointers, and a free list. Unlike the tracer's own, they survive a
 * lack of memory. All zeros is an empty one. Their users lock. */
#pragma once

#include <stdlib.h>

#include "mpi/types.h"

struct word_entry {
	word key;
	void *value; /* NULL in an unused entry */
};

struct word_table {
	struct word_entry *entries;
	uint32_t mask;
	uint32_t count;
	uint32_t spacing_bits; /* keys that follow each other are about 1 << this apart */
};

/* Tags and handles count up. So neighbours stay together, in few cache lines. */
static inline uint32_t table_home(const struct word_table *table, word key)
{
	word number = key >> table->spacing_bits;
	word group = number >> 3;

	return (uint32_t)((group ^ group >> 29) * UINT64_C(0x9e3779b97f4a7c15) >> 32 ^
			  (number & 7)) &
	       table->mask;
}

/* The key's entry, or the unused one where it would go. The table has entries. */
static inline struct word_entry *table_probe(const struct word_table *table, word key)
{
	uint32_t index = table_home(table, key);

	while (table->entries[index].value && table->entries[index].key != key)
		index = (index + 1) & table->mask;
	return &table->entries[index];
}

static inline void *table_find(const struct word_table *table, word key)
{
	return table->count ? table_probe(table, key)->value : NULL;
}

bool table_grow(struct word_table *table);

/* The key's entry, or an unused one with room for it; NULL for lack of memory. */
static inline struct word_entry *table_place(struct word_table *table, word key)
{
	struct word_entry *entry = table->entries ? table_probe(table, key) : NULL;

	if (entry && (entry->value || table->count <= table->mask / 2))
		return entry;
	return table_grow(table) ? table_probe(table, key) : NULL;
}

static inline void table_fill(struct word_table *table, struct word_entry *entry, word key,
			      void *value)
{
	table->count += !entry->value;
	*entry = (struct word_entry){key, value};
}

/* Replacing a value cannot fail. */
bool table_set(struct word_table *table, word key, void *value);
void table_remove(struct word_table *table, word key);
void table_free(struct word_table *table);

/* Blocks of one size, which are never given back to the C library. */
struct pool {
	void *first_free;
};

/* Not zeroed. May return NULL. */
static inline void *pool_take(struct pool *pool, size_t bytes)
{
	void *block = pool->first_free;

	if (!block)
		return malloc(bytes);
	__builtin_memcpy(&pool->first_free, block, sizeof(block));
	__builtin_prefetch(pool->first_free);
	return block;
}

static inline void pool_give(struct pool *pool, void *block)
{
	__builtin_memcpy(block, &pool->first_free, sizeof(block));
	pool->first_free = block;
}
