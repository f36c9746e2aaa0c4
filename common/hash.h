/* A quick 64-bit hash, for tables and for ids that every rank must work out alike. Its values
 * are stored in logs and reports, so it never changes. It is no defence against an attacker. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return (hash ^ hash >> 32) + 1;
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	const char *next = bytes;
	uint64_t word;

	hash = hash_word(hash, size);
	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = hash_word(hash, word);
	}
	word = 0;
	memcpy(&word, next, size);
	return hash_word(hash, word);
}
