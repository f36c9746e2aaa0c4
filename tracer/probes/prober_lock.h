/* The prober's lock: of the tasks of a run that share a clock domain, only their leader probes.
 *
 * It passes each measurement to the tasks that stand by, so that no rank file depends on another.
 */
#pragma once

#include "common/session.h"
#include "records.h"
#include "tracer/session/host_group.h"

/* Posts the holder's measurements until the lock is ours. Returns false if `stop_descriptor`
 * becomes readable first. */
bool prober_lock_acquire(struct host_group *lock, uint64_t name, struct session *session,
			 int stop_descriptor);

void prober_lock_share(struct host_group *lock, const struct record_clock_probe *measurement);
