/* Registered strings live in a hash table that takes no lock, so a fork may come at any time. */
#include "collectors/nvtx/messages.h"

#include <errno.h>
#include <wchar.h>

#include "common/hash.h"

enum {
	BUCKETS = 1 << 16,
	UTF8_MAX_BYTES = 4,
	LAST_CODE_POINT = 0x10ffff,
	REPLACEMENT_CHARACTER = 0xfffd,
};

struct registered {
	struct registered *next;
	char chars[];
};

static _Atomic(struct registered *) buckets[BUCKETS];

static void *allocate(size_t bytes)
{
	int saved_errno = errno;
	void *memory = malloc(bytes);

	if (!memory)
		trace_core_note(SEVERITY_WARNING, "nvtx-name-lost", RECORD_NULL,
				"the program ran out of memory, and an NVTX name was not kept");
	errno = saved_errno;
	return memory;
}

const char *string_register(const char *chars)
{
	if (!chars)
		return NULL;

	size_t length = strlen(chars);
	_Atomic(struct registered *) *link = &buckets[hash_bytes(0, chars, length) % BUCKETS];
	struct registered *first = atomic_load(link);
	struct registered *fresh = NULL;

	do {
		for (const struct registered *each = first; each; each = each->next) {
			if (strcmp(each->chars, chars) == 0) {
				free(fresh);
				return each->chars;
			}
		}
		if (!fresh)
			fresh = allocate(sizeof(*fresh) + length + 1);
		if (!fresh)
			return NULL;
		memcpy(fresh->chars, chars, length + 1);
		fresh->next = first;
	} while (!atomic_compare_exchange_strong(link, &first, fresh));
	return fresh->chars;
}

static char *put_utf8(char *end, uint32_t code)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*end++ = (char)(leads[following] | code >> 6 * following);
	while (following--)
		*end++ = (char)(0x80 | (code >> 6 * following & 0x3f));
	return end;
}

char *string_from_wide(const wchar_t *wide)
{
	char *chars = wide ? allocate(wcslen(wide) * UTF8_MAX_BYTES + 1) : NULL;
	char *end = chars;

	if (!chars)
		return NULL;
	for (; *wide; wide++)
		end = put_utf8(end, (uint32_t)*wide <= LAST_CODE_POINT ? (uint32_t)*wide
								       : REPLACEMENT_CHARACTER);
	*end = '\0';
	return chars;
}
