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

size_t launcher_subcommand_index(char *const argv[])
{
	size_t index = argv[0] != NULL;

	while (argv[index] && argv[index][0] == '-')
		index++;
	return index;
}

bool launcher_name_matches(const char *patterns, const char *executable, char *const argv[])
{
	const char *subcommand = argv ? argv[launcher_subcommand_index(argv)] : NULL;
	const char *pattern;
	size_t length;

	while ((length = names_next(&patterns, &pattern))) {
		char glob[PATTERN_BYTES];

		snprintf(glob, sizeof(glob), "%.*s", (int)length, pattern);

		char *wanted = strchr(glob, ':');

		if (wanted)
			*wanted++ = '\0';
		if (fnmatch(glob, executable, 0) == 0 &&
		    (!wanted || (subcommand && strcmp(subcommand, wanted) == 0)))
			return true;
	}
	return false;
}
