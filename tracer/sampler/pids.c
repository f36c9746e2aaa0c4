#include "tracer/sampler/pids.h"

#include "base/map.h"
#include "base/memory.h"
#include "tracer/sampler/outlet.h"
#include "tracer/session/pid_namespace.h"

static struct map own_tids; /* by our tid; 0 for a thread of our namespace */
static VECTOR(struct record_pid_alias) untold;

static uint32_t own_or_zero(uint32_t tid)
{
	const int64_t *own = map_find(&own_tids, &tid, sizeof(tid));

	return own ? (uint32_t)*own : 0;
}

void pids_add(uint32_t pid, uint32_t tid, int64_t host_ns)
{
	int64_t pid_namespace = pid == tid ? foreign_pid_namespace((pid_t)pid) : 0;
	bool is_foreign = pid == tid ? pid_namespace : own_or_zero(pid);
	pid_t own = is_foreign ? innermost_pid((pid_t)tid) : 0;

	if (own || own_or_zero(tid))
		*map_at(&own_tids, &tid, sizeof(tid)) = own;
	if (own && pid_namespace)
		*vector_push(&untold) = (struct record_pid_alias){.pid = pid,
								  .own_pid = own,
								  .pid_namespace = pid_namespace,
								  .start = outlet_ticks(host_ns)};
}

uint32_t pids_own_tid(uint32_t tid)
{
	return own_or_zero(tid) ?: tid;
}

void pids_flush(void)
{
	if (!untold.count || !outlet_is_open())
		return;
	vector_for_each(alias, &untold)
		outlet_post(FACT_AT_PID_ALIAS(alias));
	untold.count = 0;
}
