/* --nvtx-domain-include and --nvtx-domain-exclude. */
#pragma once

#include "collectors/core/collector.h"

/* NULL unless there is one. It is set before NVTX gets our handlers. */
extern const struct domain_filter *domain_filter __attribute__((visibility("hidden")));

void filter_start(void);
bool filter_lists(const char *domain);

static inline bool domain_is_kept(const char *domain)
{
	return likely(!domain_filter) ||
	       filter_lists(domain) == (domain_filter->keeps == DOMAINS_LISTED);
}
