#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/failure.h"

void *must_have(void *pointer)
{
	if (pointer)
		return pointer;
	say("out of memory");
	exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
	return must_have(calloc(count ? count : 1, size));
}

char *copy_text(const char *text)
{
	return text ? must_have(strdup(text)) : NULL;
}

char *format_text(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return must_have(text);
}

void *vector_grow(void *items, size_t *capacity, size_t count, size_t size)
{
	if (items && count <= *capacity)
		return items;

	size_t grown = count > 2 * *capacity + 8 ? count : 2 * *capacity + 8;
	char *larger = must_have(reallocarray(items, grown, size));

	memset(larger + *capacity * size, 0, (grown - *capacity) * size);
	*capacity = grown;
	return larger;
}

void text_list_add(text_list *list, char *text)
{
	vector_reserve(list, list->count + 2);
	list->items[list->count++] = text;
	list->items[list->count] = NULL;
}

void text_list_free(text_list *list)
{
	vector_for_each(text, list)
		free(*text);
	free(list->items);
	*list = (text_list){0};
}
