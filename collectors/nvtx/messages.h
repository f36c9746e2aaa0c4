/* Texts that the program hands to NVTX: wide ones, and those that it registers. */
#pragma once

#include <stdlib.h>

#include "collectors/core/writer.h"
#include "collectors/nvtx/abi.h"

/* A message as UTF-8. Declare one with AUTO_MESSAGE. */
struct message_text {
	struct text text;
	char *converted; /* the text, if it had to be made */
};

/* The same pointer for equal texts, good for the life of the process. It serves as the handle
 * of a registered string and of a domain. NULL for NULL, and when out of memory. */
const char *string_register(const char *chars);

/* Whatever the locale. The same thread must call string_free(). */
char *string_from_wide(const wchar_t *wide);
void string_free(char *chars);

static inline struct message_text message_text(struct message message)
{
	if (likely(message.type == MESSAGE_ASCII || message.type == MESSAGE_REGISTERED))
		return (struct message_text){{message.value, message.type == MESSAGE_REGISTERED},
					     NULL};

	char *converted = message.type == MESSAGE_WIDE ? string_from_wide(message.value) : NULL;

	return (struct message_text){TEXT(converted), converted};
}

static inline struct message_text wide_text(const wchar_t *wide)
{
	return message_text((struct message){MESSAGE_WIDE, wide});
}

static inline void message_text_free(struct message_text *message)
{
	if (unlikely(message->converted))
		string_free(message->converted);
}

#define AUTO_MESSAGE __attribute__((cleanup(message_text_free))) struct message_text
