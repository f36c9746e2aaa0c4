/* The prober's lock: of the tasks of a run that share a clock domain, only its holder probes.
 *
 * It is an abstract Unix socket, which the kernel frees however its holder ends, and which costs
 * the shared file system nothing. The holder passes each measurement to the tasks that stand by,
 * so that no rank file depends on another. */
#pragma once

#include "base/memory.h"
#include "common/session.h"
#include "records.h"

struct prober_lock {
	int listener; /* -1 if there is none, and so nobody stands by */
	VECTOR(int) standing_by;
};

/* Posts the holder's measurements until the lock is ours. Returns false if `stop_descriptor`
 * becomes readable first. */
bool prober_lock_acquire(struct prober_lock *lock, uint64_t name, struct session *session,
			 int stop_descriptor);

void prober_lock_share(struct prober_lock *lock, const struct record_clock_probe *measurement);

void prober_lock_release(struct prober_lock *lock);
