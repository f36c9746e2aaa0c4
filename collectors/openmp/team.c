#include "collectors/openmp/team.h"

#include <errno.h>
#include <stdlib.h>

#include "collectors/sites/sites.h"

enum {
	MAX_THREADS = 64 * 1024, /* a runtime gives fewer than a program may ask for */
};

/* Finding a site may call the loader. A worker must not: it may be serving a constructor's region
 * while the loader waits for that to end. */
static FAST_THREAD_LOCAL bool is_worker;

static bool is_never_library(const void *address)
{
	(void)address;
	return false;
}

struct team *team_begin(unsigned most_threads, const void *site)
{
	if (!capture_is_on())
		return NULL;
	if (most_threads > MAX_THREADS)
		most_threads = MAX_THREADS;

	int saved_errno = errno;
	struct team *team = calloc(1, sizeof(*team) + most_threads * sizeof(*team->members));

	errno = saved_errno;
	if (!team) {
		trace_core_count_dropped();
		return NULL;
	}
	site = site && !is_worker ? site_find(site, is_never_library) : NULL;
	team->most_threads = most_threads;
	team->region = record_openmp_parallel(TEXT_CONSTANT("parallel"));
	site_record(team->region, site);
	return team;
}

struct activity *team_join(struct team *team, unsigned thread_number)
{
	is_worker |= thread_number > 0;
	if (!team || thread_number >= team->most_threads)
		return NULL;
	team->members[thread_number].work =
		record_openmp_work(TEXT_CONSTANT("implicit task"),
				   (struct record_openmp_work){team->region, thread_number});
	return &team->members[thread_number];
}

void team_end(struct team *team)
{
	if (!team)
		return;

	uint64_t now = ticks_now();

	for (const struct activity *member = team->members;
	     member < team->members + team->most_threads; member++) {
		if (member->wait)
			event_end_at(member->wait, now);
		if (member->work)
			event_end_at(member->work, now);
	}
	event_end(team->region);
	free(team);
}
