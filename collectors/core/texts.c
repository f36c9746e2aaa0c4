/* Numbers a stream's texts, and defines each in the stream before its first use. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "collectors/core/process.h"
#include "collectors/core/writer.h"
#include "common/hash.h"

enum {
	/* Ids are given out in a circle. The cache holds at most half of them, so an id that was
	 * looked up for the record in hand stays good while its other texts are defined. */
	ID_COUNT = TEXT_IDS - 1,
	MAX_ENTRIES = ID_COUNT / 2,
	GROWTH_FACTOR = 4,
	SLOTS_PER_ENTRY = 2,
	COPY_BYTES_PER_ENTRY =
		TEXT_ENTRY_BYTES - sizeof(uint32_t) - SLOTS_PER_ENTRY * sizeof(uint16_t),
	CUT_MARK_BYTES = 80,
};

static uint32_t id_of(const struct text_cache *cache, uint32_t entry)
{
	return (cache->earlier_count + entry) % ID_COUNT + 1;
}

static void use_memory(struct text_cache *cache, uint32_t *memory, uint32_t capacity)
{
	cache->capacity = capacity;
	cache->offsets = memory;
	cache->index = (uint16_t *)(memory + capacity);
	cache->copies = (char *)(cache->index + (size_t)SLOTS_PER_ENTRY * capacity);
}

static bool has_room(const struct text_cache *cache, size_t bytes)
{
	return cache->count < cache->capacity &&
	       cache->used_bytes + bytes <= (size_t)cache->capacity * COPY_BYTES_PER_ENTRY;
}

static void grow(struct text_cache *cache, size_t bytes)
{
	int saved_errno = errno;
	size_t capacity = (size_t)cache->capacity * GROWTH_FACTOR;

	while (capacity * COPY_BYTES_PER_ENTRY < bytes)
		capacity *= GROWTH_FACTOR;
	if (capacity > MAX_ENTRIES)
		capacity = MAX_ENTRIES;

	uint32_t *memory = process_private_memory(capacity * TEXT_ENTRY_BYTES);

	if (memory && cache->offsets != cache->first_memory)
		munmap(cache->offsets, (size_t)cache->capacity * TEXT_ENTRY_BYTES);
	if (memory)
		use_memory(cache, memory, (uint32_t)capacity);
	errno = saved_errno;
}

/* Returns false only if memory is short, and the text long. */
static bool make_room(struct text_cache *cache, size_t bytes)
{
	if (!cache->capacity)
		use_memory(cache, cache->first_memory, FIRST_TEXTS);
	if (has_room(cache, bytes))
		return true;
	memset(cache->hints, 0, sizeof(cache->hints));
	memset(cache->index, 0, sizeof(*cache->index) * SLOTS_PER_ENTRY * cache->capacity);
	cache->earlier_count = (cache->earlier_count + cache->count) % ID_COUNT;
	cache->count = 0;
	cache->used_bytes = 0;
	if (cache->capacity < MAX_ENTRIES)
		grow(cache, bytes);
	return has_room(cache, bytes);
}

/* Puts the text as it will be stored after the cache's last copy, and returns its length. The
 * hash in a cut text keeps it apart from others that start alike. */
static size_t stage_copy(struct text_cache *cache, const char *chars, size_t length, size_t kept)
{
	char *copy = cache->copies + cache->used_bytes;

	while (kept < length && kept > TEXT_MAX_BYTES / 2 && (chars[kept] & 0xc0) == 0x80)
		kept--; /* not within a UTF-8 character */
	memcpy(copy, chars, kept);
	copy[kept] = '\0';
	if (kept == length)
		return kept;
	return kept + (size_t)snprintf(copy + kept, CUT_MARK_BYTES,
				       "...[cut from %zu bytes, hash %016" PRIx64 "]", length,
				       hash_bytes(0, chars, length));
}

static bool define(struct writer *writer, uint32_t id, const char *copy, size_t length,
		   size_t whole_length)
{
	uint32_t words = 2 + (uint32_t)(length / 8 + 1);

	if (writer->head + words > writer->limit && !trace_core_make_room(writer, words, NEED_TEXT))
		return false;

	uint64_t *record = writer_position(writer);

	record[0] = record_header(TAG_TEXT, words, id);
	record[1] = whole_length;
	record[words - 1] = 0;
	memcpy(record + 2, copy, length);
	writer_publish(writer, words);
	return true;
}

uint32_t trace_core_find_text(struct writer *writer, struct text text)
{
	struct text_cache *cache = &writer->texts;
	size_t whole_length = strlen(text.chars);
	size_t kept =
		whole_length < TEXT_MAX_BYTES ? whole_length : TEXT_MAX_BYTES - CUT_MARK_BYTES;

	if (!make_room(cache, kept + CUT_MARK_BYTES)) {
		writer->text_lost = true;
		writer->limit = 0;
		return 0;
	}

	size_t length = stage_copy(cache, text.chars, whole_length, kept);
	const char *copy = cache->copies + cache->used_bytes;
	size_t mask = (size_t)SLOTS_PER_ENTRY * cache->capacity - 1;
	size_t slot = hash_bytes(0, copy, length) & mask;

	while (cache->index[slot] &&
	       strcmp(copy, cache->copies + cache->offsets[cache->index[slot] - 1]) != 0)
		slot = (slot + 1) & mask;
	if (!cache->index[slot]) {
		if (!define(writer, id_of(cache, cache->count), copy, length, whole_length))
			return 0;
		cache->offsets[cache->count++] = cache->used_bytes;
		cache->used_bytes += (uint32_t)length + 1;
		cache->index[slot] = (uint16_t)cache->count;
	}

	struct text_hint *hint = writer_hint(writer, text);

	hint->address = text.chars;
	hint->id = id_of(cache, cache->index[slot] - 1U);
	hint->copy_offset = cache->offsets[cache->index[slot] - 1];
	return hint->id;
}
