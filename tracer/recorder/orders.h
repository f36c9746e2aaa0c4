/* What the recorder does for `trace start`, `trace stop` and `trace snapshot`.
 *
 * An order comes some time before its instant. The program's threads compare the ticks themselves
 * (session_pause_causes()), so the instant holds however late the recorder wakes. */
#pragma once

#include "tracer/control/dispatcher.h"

struct recorder;

struct orders {
	struct dispatcher *dispatcher;
	uint64_t last_number; /* of the latest order that was obeyed */
	bool has_heard_of_switch;
	bool was_ever_off;

	/* For a start or stop that is still to come; 0 without one. */
	int64_t switch_ns;
	uint64_t switch_ticks;

	/* Likewise for a snapshot. */
	uint64_t snapshot_number;
	int64_t snapshot_ns;
	int64_t holds_trims_until_ns;
};

/* Does what is due, and returns the host time at which to call it again at the latest. */
int64_t orders_run(struct recorder *recorder);

/* Whether a snapshot has yet to read the log. */
bool orders_hold_trims(const struct recorder *recorder);

/* `end_ns`, or the instant of a snapshot before it for which the recorder has to be awake. */
int64_t orders_end_of_period(const struct recorder *recorder, int64_t end_ns);

/* For when all that began before `drained_ns` has been added to the log. */
void orders_mark_snapshot(struct recorder *recorder, int64_t drained_ns);

/* For the task's end. */
void orders_finish(struct recorder *recorder);
