/* Looks a role up in the generated rules, as the view `names` does in SQL. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "report/catalog.h"

static int compare_with_rule(const void *name, const void *rule)
{
	return strcmp(name, ((const struct role_rule *)rule)->text);
}

static enum role role_within(const struct source_roles *roles, const char *kind, const char *name)
{
	if (roles->names.count) {
		const struct role_rule *rule = bsearch(name, roles->names.items, roles->names.count,
						       sizeof(*rule), compare_with_rule);

		if (rule)
			return rule->role;
	}
	for (size_t index = 0; index < roles->patterns.count; index++)
		if (fnmatch(roles->patterns.items[index].text, name, 0) == 0)
			return roles->patterns.items[index].role;
	for (size_t index = 0; index < roles->kinds.count; index++)
		if (strcmp(roles->kinds.items[index].text, kind) == 0)
			return roles->kinds.items[index].role;
	return ROLE_OTHER;
}

enum role role_of(const char *source, const char *kind, const char *name)
{
	for (const struct source_roles *roles = catalog_roles; source && roles->source; roles++)
		if (strcmp(roles->source, source) == 0)
			return role_within(roles, kind ? kind : "", name ? name : "");
	return ROLE_OTHER;
}
