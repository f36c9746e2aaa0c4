/* Brings orders to a recorder, from a thread of its own, so that draining never waits for the file
 * system. Of a host's dispatchers only the leader uses the control files: it passes on what they
 * say, and answers for all. */
#pragma once

#include "common/session.h"
#include "tracer/control/control_files.h"

/* The whole state, so that the latest one is all that a task needs. */
struct notice {
	struct order order;
	int64_t instant_ns;   /* in PHASE_ACT; 0 if this host answered too late to be given one */
	uint64_t stall_token; /* changes when some rank of the job has stalled */
	bool tells_of_stall;  /* the token has just changed */
};

struct dispatcher;

/* Returns NULL if there is no thread for it. Then no notice ever comes. */
struct dispatcher *dispatcher_start(struct session *session);
void dispatcher_stop(struct dispatcher *dispatcher);

/* Returns false if nothing has changed. The session's doorbell rings when something has. */
bool dispatcher_take_notice(struct dispatcher *dispatcher, struct notice *notice);

void dispatcher_reply(struct dispatcher *dispatcher, uint64_t order_number, struct outcome outcome);
void dispatcher_report_stall(struct dispatcher *dispatcher);
void dispatcher_set_probe(struct dispatcher *dispatcher, const struct record_clock_probe *probe);
