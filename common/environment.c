#include "common/environment.h"

#include <string.h>

static bool has_name(const char *entry, const char *name)
{
	size_t length = strcspn(name, "=");

	return strncmp(entry, name, length) == 0 && entry[length] == '=';
}

/* `name` may be a whole entry. */
const char *environment_value(char *const environment[], const char *name)
{
	for (; environment && *environment; environment++)
		if (has_name(*environment, name))
			return strchr(*environment, '=') + 1;
	return NULL;
}

static bool is_list(const char *entry)
{
	return has_name(entry, "LD_PRELOAD") || has_name(entry, "ASAN_OPTIONS");
}

static bool item_is_ours(const char *item, size_t length)
{
	static const char collector[] = "/" COLLECTOR_PREFIX;

	return memmem(item, length, collector, strlen(collector)) ||
	       (length == strlen(ASAN_SETTING) && memcmp(item, ASAN_SETTING, length) == 0);
}

static bool entry_is_ours(const char *entry)
{
	static const char *const variables[] = {SOURCE_VARIABLES};

	if (has_name(entry, SESSION_VARIABLE) || has_name(entry, CHOICE_VARIABLE))
		return true;
	for (size_t index = 0; index < SOURCE_VARIABLE_COUNT; index++)
		if (has_name(entry, variables[index]))
			return item_is_ours(entry, strlen(entry));
	return false;
}

/* Writes NAME= and the list's items that are ours, or those that are not. Returns the end. */
static char *filter_list(const char *entry, bool want_ours, char *out)
{
	const char *item = strchr(entry, '=') + 1;
	char *first = mempcpy(out, entry, (size_t)(item - entry));
	char separator = ':';

	for (out = first; *item;) {
		size_t length = strcspn(item, ": ");

		if (length && item_is_ours(item, length) == want_ours) {
			if (out != first)
				*out++ = separator;
			out = mempcpy(out, item, length);
		}
		item += length;
		if (*item)
			separator = *item++;
	}
	*out = '\0';
	return out;
}

static bool list_is_empty(const char *entry)
{
	return !strchr(entry, '=')[1];
}

void environment_extract(char *const environment[], struct our_environment *ours)
{
	char *text = ours->text;
	size_t count = 0;

	for (; *environment && count < ENVIRONMENT_MAX_OURS; environment++) {
		const char *entry = *environment;
		char *end;

		if (strlen(entry) >= (size_t)(ours->text + sizeof(ours->text) - text))
			continue;
		if (is_list(entry))
			end = filter_list(entry, true, text);
		else if (entry_is_ours(entry))
			end = stpcpy(text, entry);
		else
			continue;
		if (list_is_empty(text))
			continue;
		ours->entries[count++] = text;
		text = end + 1;
	}
	ours->entries[count] = NULL;
}

struct environment_size environment_measure(char *const environment[],
					    const struct our_environment *ours)
{
	struct environment_size size = {.entries = ENVIRONMENT_MAX_OURS + 1, .bytes = 1};

	for (; environment && *environment; environment++) {
		const char *added = ours ? environment_value(ours->entries, *environment) : NULL;

		size.entries++;
		if (is_list(*environment))
			size.bytes += strlen(*environment) + (added ? strlen(added) : 0) + 2;
	}
	return size;
}

void environment_rewrite(char *const environment[], const struct our_environment *ours,
			 char *entries[], char *text)
{
	size_t count = 0;

	for (; environment && *environment; environment++) {
		if (!is_list(*environment)) {
			if (!entry_is_ours(*environment))
				entries[count++] = *environment;
			continue;
		}

		const char *added = ours ? environment_value(ours->entries, *environment) : NULL;
		char *end = filter_list(*environment, false, text);

		if (list_is_empty(text))
			continue;
		if (added)
			end = stpcpy(stpcpy(end, ":"), added);
		entries[count++] = text;
		text = end + 1;
	}
	entries[count] = NULL;
	for (size_t index = 0; ours && ours->entries[index]; index++) {
		if (environment_value(entries, ours->entries[index]))
			continue;
		entries[count++] = ours->entries[index];
		entries[count] = NULL;
	}
}
