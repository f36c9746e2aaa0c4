/* Registered strings live in a tree that branches on their hashes. It takes no lock, so a fork may
 * come at any time. */
#include "collectors/nvtx/messages.h"

#include <errno.h>
#include <wchar.h>

#include "collectors/nvtx/arena.h"
#include "common/hash.h"

enum {
	ROOT_BITS = 12,
	BRANCH_BITS = 2,
	SHORT_TEXT_BYTES = 256,
	UTF8_MAX_BYTES = 4,
	LAST_CODE_POINT = 0x10ffff,
	REPLACEMENT_CHARACTER = 0xfffd,
};

struct registered {
	struct registered *_Atomic branches[1 << BRANCH_BITS];
	uint64_t hash;
	char chars[];
};

static struct registered *_Atomic roots[1 << ROOT_BITS];
static struct arena strings;

/* Spares most wide texts a call of malloc. */
static FAST_THREAD_LOCAL struct {
	bool is_taken;
	char chars[SHORT_TEXT_BYTES];
} short_text;

static void *noted_if_missing(void *memory)
{
	if (!memory)
		trace_core_note(SEVERITY_WARNING, "nvtx-name-lost", RECORD_NULL,
				"the program ran out of memory, and an NVTX name was not kept");
	return memory;
}

const char *string_register(const char *chars)
{
	if (!chars)
		return NULL;

	size_t length = strlen(chars);
	uint64_t hash = hash_bytes(0, chars, length);
	struct registered *_Atomic *link = &roots[hash % (1 << ROOT_BITS)];
	struct registered *fresh = NULL;

	for (uint64_t way = hash >> ROOT_BITS;; way >>= BRANCH_BITS) {
		struct registered *found = *link;

		if (!found && !fresh) {
			fresh = arena_allocate(&strings, sizeof(*fresh) + length + 1);
			if (!fresh)
				return noted_if_missing(NULL);
			fresh->hash = hash;
			memcpy(fresh->chars, chars, length + 1);
		}
		if (!found && atomic_compare_exchange_strong(link, &found, fresh))
			return fresh->chars;
		if (found->hash == hash && strcmp(found->chars, chars) == 0)
			return found->chars;
		link = &found->branches[way % (1 << BRANCH_BITS)];
	}
}

static char *allocate_text(size_t bytes)
{
	if (bytes <= sizeof(short_text.chars) && !short_text.is_taken) {
		short_text.is_taken = true;
		return short_text.chars;
	}

	int saved_errno = errno;
	char *chars = malloc(bytes);

	errno = saved_errno;
	return noted_if_missing(chars);
}

void string_free(char *chars)
{
	if (chars == short_text.chars)
		short_text.is_taken = false;
	else
		free(chars);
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
	char *chars = wide ? allocate_text(wcslen(wide) * UTF8_MAX_BYTES + 1) : NULL;
	char *end = chars;

	if (!chars)
		return NULL;
	for (; *wide; wide++)
		end = put_utf8(end, (uint32_t)*wide <= LAST_CODE_POINT ? (uint32_t)*wide
								       : REPLACEMENT_CHARACTER);
	*end = '\0';
	return chars;
}
