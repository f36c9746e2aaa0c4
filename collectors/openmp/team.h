/* A parallel region and its threads, for either runtime.
 *
 * Neither tells a worker when the barrier at a region's end is over: it sleeps on until the next
 * region. So the thread that started the region ends every member's last events.
 */
#pragma once

#include "record_writers.h"

/* What an implicit or explicit task has open. */
struct activity {
	event_ref work;
	event_ref wait;
};

struct team {
	event_ref region;
	unsigned most_threads;
	struct activity members[];
};

/* The names of events, which are the same for both runtimes. */
#define NAME_BARRIER TEXT_CONSTANT("barrier")
#define NAME_IMPLICIT_BARRIER TEXT_CONSTANT("implicit barrier")
#define NAME_TASK TEXT_CONSTANT("task")
#define NAME_TASKWAIT TEXT_CONSTANT("taskwait")
#define NAME_TASKGROUP TEXT_CONSTANT("taskgroup")
#define NAME_LOCK TEXT_CONSTANT("lock")
#define NAME_CRITICAL TEXT_CONSTANT("critical")
#define NAME_ORDERED TEXT_CONSTANT("ordered")

/* `site` is a return address in the region's source line. NULL if the region is not recorded. */
struct team *team_begin(unsigned most_threads, const void *site);

/* Begins this thread's share. NULL if it is not recorded. */
struct activity *team_join(struct team *team, unsigned thread_number);

/* Once all members have reached the last barrier. Frees the team. */
void team_end(struct team *team);
