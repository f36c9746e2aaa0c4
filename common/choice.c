#include "common/choice.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool choice_next_rule(const char **cursor, struct choice_rule *rule)
{
	char *colon;

	rule->sources = (uint32_t)strtoul(*cursor, &colon, 10);
	if (*colon != ':')
		return false;

	size_t length = strcspn(colon + 1, "/");

	snprintf(rule->glob, sizeof(rule->glob), "%.*s", (int)length, colon + 1);
	*cursor = colon + 1 + length;
	if (**cursor)
		++*cursor;
	return true;
}

bool choice_match(const char *choice, const char *name, uint32_t *sources)
{
	struct choice_rule rule;
	bool matched = false;

	while (choice_next_rule(&choice, &rule)) {
		if (rule.glob[0] && fnmatch(rule.glob, name, 0) != 0)
			continue;
		*sources |= rule.sources;
		matched = true;
	}
	return matched;
}

bool choice_selects_all(const char *choice)
{
	struct choice_rule rule;

	return choice_next_rule(&choice, &rule) && !rule.glob[0];
}

uint32_t choice_all_sources(const char *choice)
{
	struct choice_rule rule;
	uint32_t sources = 0;

	while (choice_next_rule(&choice, &rule))
		sources |= rule.sources;
	return sources;
}
