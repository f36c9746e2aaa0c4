/* A hash table from byte strings to numbers. All zeros is an empty one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t hash;
	void *key; /* the map's own copy; NULL in an unused entry */
	size_t key_size;
	int64_t value;
};

struct map {
	struct map_entry *entries;
	size_t capacity;
	size_t count;
	size_t key_bytes;
};

/* The key's value, which starts as 0. The pointer is good until the next key is added. */
int64_t *map_at(struct map *map, const void *key, size_t key_size);

/* The same, but NULL for a key that was never added. */
const int64_t *map_find(const struct map *map, const void *key, size_t key_size);

void map_clear(struct map *map);
