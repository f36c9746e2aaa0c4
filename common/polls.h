/* A loop of polls that found nothing is one event, which spans whatever the program did between
 * them. A views.sql file gets each constant below as @NAME@. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	POLLS_MAX_PERIOD_NS = 20000,
	/* A process's end is noticed up to so long after its last poll. */
	POLLS_MAX_SILENCE_NS = 500000000,
};

/* Whether the event's polls came so far apart that its time was the program's, and not theirs. */
static inline bool polls_are_sparse(int64_t duration, int64_t calls)
{
	return calls > 1 && duration / calls > POLLS_MAX_PERIOD_NS;
}
