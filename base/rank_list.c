#include "base/rank_list.h"

#include <ctype.h>
#include <stdio.h>

#include "base/memory.h"

/* Reads N or N-M, and the comma after it. */
static bool next_range(const char **cursor, long *first, long *last)
{
	char *end;

	if (!isdigit((unsigned char)**cursor))
		return false;
	*first = *last = strtol(*cursor, &end, 10);
	if (end[0] == '-' && isdigit((unsigned char)end[1]))
		*last = strtol(end + 1, &end, 10);
	if (*first > *last || (end[0] && (end[0] != ',' || !end[1])))
		return false;
	*cursor = end[0] ? end + 1 : end;
	return true;
}

bool rank_list_is_valid(const char *list)
{
	long first;
	long last;

	while (next_range(&list, &first, &last))
		if (!*list)
			return true;
	return false;
}

bool rank_list_has(const char *list, long rank)
{
	long first;
	long last;

	if (!*list)
		return true;
	while (next_range(&list, &first, &last))
		if (first <= rank && rank <= last)
			return true;
	return false;
}

char *rank_list_format(const bool *member, size_t count)
{
	char *list;
	size_t size;
	FILE *out = must_have(open_memstream(&list, &size));
	const char *separator = "";

	for (size_t rank = 0; rank < count; rank++) {
		size_t first = rank;

		if (!member[rank])
			continue;
		while (rank + 1 < count && member[rank + 1])
			rank++;
		fprintf(out, "%s%zu", separator, first);
		if (rank > first)
			fprintf(out, "-%zu", rank);
		separator = ",";
	}
	fclose(out);
	return must_have(list);
}
