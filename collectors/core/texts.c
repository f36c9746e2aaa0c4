/* Numbers a stream's texts, and defines each in the stream before its first use. */
#include <inttypes.h>
#include <stdio.h>

#include "collectors/core/writer.h"
#include "common/hash.h"

enum {
	INDEX_SLOTS = 2 * TEXT_CACHE_ENTRIES,
	CUT_MARK_BYTES = 80,
};

/* Generations take turns with the two halves of the ids, so that an id which was looked up for
 * the record in hand stays good while its other texts are defined. */
static void start_generation(struct text_cache *cache)
{
	memset(cache->hints, 0, sizeof(cache->hints));
	memset(cache->index, 0, sizeof(cache->index));
	cache->count = 0;
	cache->used_bytes = 0;
	cache->first_id = TEXT_CACHE_ENTRIES - cache->first_id;
}

/* Puts the text as it will be stored after the cache's last copy, and returns its length. The
 * hash in a cut text keeps it apart from others that start alike. */
static size_t stage_copy(struct text_cache *cache, const char *chars, size_t length)
{
	size_t kept = length < TEXT_MAX_BYTES ? length : TEXT_MAX_BYTES - CUT_MARK_BYTES;

	if (cache->count == TEXT_CACHE_ENTRIES ||
	    cache->used_bytes + kept + CUT_MARK_BYTES > TEXT_CACHE_BYTES)
		start_generation(cache);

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
	size_t length = stage_copy(cache, text.chars, whole_length);
	const char *copy = cache->copies + cache->used_bytes;
	size_t slot = hash_bytes(0, copy, length) % INDEX_SLOTS;

	while (cache->index[slot] &&
	       strcmp(copy, cache->copies + cache->offsets[cache->index[slot] - 1]) != 0)
		slot = (slot + 1) % INDEX_SLOTS;
	if (!cache->index[slot]) {
		if (!define(writer, cache->first_id + cache->count + 1, copy, length, whole_length))
			return 0;
		cache->offsets[cache->count++] = cache->used_bytes;
		cache->used_bytes += (uint32_t)length + 1;
		cache->index[slot] = (uint16_t)cache->count;
	}

	struct text_hint *hint = writer_hint(writer, text);

	hint->address = text.chars;
	hint->id = cache->first_id + cache->index[slot];
	hint->copy_offset = cache->offsets[cache->index[slot] - 1];
	return hint->id;
}
