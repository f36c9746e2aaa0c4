/* The prober's seat: of the tasks of a run that share a clock domain, only its holder probes.
 *
 * It is an abstract Unix socket, which the kernel frees however its holder ends, and which costs
 * the shared file system nothing. The holder passes each measurement to the tasks that stand by,
 * so that no rank file depends on another. */
#pragma once

#include "base/memory.h"
#include "common/session.h"
#include "records.h"

struct seat {
	int listener; /* -1 if there is none, and so nobody stands by */
	VECTOR(int) standing_by;
};

/* Posts the holder's measurements until the seat is ours. Returns false if `stop_descriptor`
 * becomes readable first. */
bool seat_await(struct seat *seat, uint64_t name, struct session *session, int stop_descriptor);

void seat_share(struct seat *seat, const struct record_clock_probe *measurement);

void seat_leave(struct seat *seat);
