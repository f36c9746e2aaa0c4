/* Call sites, for any collector. Link with the `sites` dependency. */
#pragma once

#include "record_writers.h"

/* The program's own frame nearest to the call in progress, or NULL.
 *
 * `caller` is the wrapper's return address; with NULL the search starts outside the collector.
 * Frames for which `is_library` is true are passed over; it is asked once for each address. The
 * first sight of a site is slow, so call this before the event
 * begins. Keeps errno. */
const void *site_find(const void *caller, bool (*is_library)(const void *address));

static inline void site_record(event_ref event, const void *site)
{
	if (site)
		record_call_site(event, (struct record_call_site){(int64_t)(uintptr_t)site});
}
