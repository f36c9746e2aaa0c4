#include "common/launcher_names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum {
	PATTERN_BYTES = 64,
};

size_t names_next(const char **cursor, const char **name)
{
	if (!*cursor)
		return 0;
	*name = *cursor + strspn(*cursor, " ");

	size_t length = strcspn(*name, " ");

	*cursor = *name + length;
	return length;
}

bool names_include(const char *list, const char *name)
{
	const char *known;
	size_t length;

	while ((length = names_next(&list, &known)))
		if (strncmp(known, name, length) == 0 && !name[length])
			return true;
	return false;
}

bool launcher_name_matches(const char *patterns, const char *executable)
{
	const char *pattern;
	size_t length;

	while ((length = names_next(&patterns, &pattern))) {
		char glob[PATTERN_BYTES];

		snprintf(glob, sizeof(glob), "%.*s", (int)length, pattern);
		if (fnmatch(glob, executable, 0) == 0)
			return true;
	}
	return false;
}
