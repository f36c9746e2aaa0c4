#include "base/utf8.h"

#include <iconv.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define REPLACEMENT "\xef\xbf\xbd"

/* How many of the bytes are valid UTF-8, by the C library's strict reading. */
static size_t valid_prefix(const char *bytes, size_t size)
{
	static _Thread_local iconv_t checker;
	char *next = (char *)bytes;

	if (!checker)
		checker = iconv_open("UCS-4LE", "UTF-8");
	while (size) {
		unsigned int character = 0;
		char *out = (char *)&character;
		char *start = next;
		size_t room = sizeof(character);

		if ((unsigned char)*next < 0x80) {
			next++;
			size--;
			continue;
		}
		iconv(checker, &next, &size, &out, &room);
		if (room || character == 0xfffd || character > 0x10ffff)
			return (size_t)(start - bytes);
	}
	return (size_t)(next - bytes);
}

char *utf8_escape(const char *bytes)
{
	size_t size = strlen(bytes);

	if (valid_prefix(bytes, size) == size)
		return copy_text(bytes);

	char *text = allocate(size + 1, strlen(REPLACEMENT) + 2);

	for (char *out = text; size;) {
		size_t valid = valid_prefix(bytes, size);

		out = mempcpy(out, bytes, valid);
		if (valid < size)
			out += sprintf(out, REPLACEMENT "%02X", (unsigned char)bytes[valid++]);
		bytes += valid;
		size -= valid;
	}
	return text;
}
