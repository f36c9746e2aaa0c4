#include "collectors/nvtx/filter.h"

#include <string.h>

const struct domain_filter *domain_filter;

void filter_start(void)
{
	if (trace_core_settings()->domains.keeps != DOMAINS_ALL)
		domain_filter = &trace_core_settings()->domains;
}

bool filter_lists(const char *domain)
{
	if (!domain)
		return domain_filter->lists_default;
	for (const char *name = domain_filter->names; *name; name += strlen(name) + 1)
		if (strcmp(name, domain) == 0)
			return true;
	return false;
}
