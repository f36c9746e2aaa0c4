#include "base/map.h"

#include "base/memory.h"
#include "common/hash.h"

static struct map_entry *find_entry(const struct map *map, uint64_t hash, const void *key,
				    size_t key_size)
{
	for (size_t slot = hash;; slot++) {
		struct map_entry *entry = &map->entries[slot & (map->capacity - 1)];

		if (!entry->key || (entry->hash == hash && entry->key_size == key_size &&
				    memcmp(entry->key, key, key_size) == 0))
			return entry;
	}
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? 2 * old.capacity : 64;
	map->entries = allocate(map->capacity, sizeof(*map->entries));
	for (size_t slot = 0; slot < old.capacity; slot++) {
		const struct map_entry *entry = &old.entries[slot];

		if (entry->key)
			*find_entry(map, entry->hash, entry->key, entry->key_size) = *entry;
	}
	free(old.entries);
}

int64_t *map_at(struct map *map, const void *key, size_t key_size)
{
	if (map->count >= map->capacity / 2)
		grow(map);

	uint64_t hash = hash_bytes(0, key, key_size);
	struct map_entry *entry = find_entry(map, hash, key, key_size);

	if (!entry->key) {
		void *copy = memcpy(allocate(key_size, 1), key, key_size);

		*entry = (struct map_entry){hash, copy, key_size, 0};
		map->count++;
		map->key_bytes += key_size;
	}
	return &entry->value;
}

const int64_t *map_find(const struct map *map, const void *key, size_t key_size)
{
	const struct map_entry *entry =
		map->count ? find_entry(map, hash_bytes(0, key, key_size), key, key_size) : NULL;

	return entry && entry->key ? &entry->value : NULL;
}

void map_clear(struct map *map)
{
	for (size_t slot = 0; slot < map->capacity; slot++)
		free(map->entries[slot].key);
	free(map->entries);
	*map = (struct map){0};
}
