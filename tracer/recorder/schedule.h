/* What the recorder does by the clock: --delay, --duration, --kill and --keep-last. */
#pragma once

#include "tracer/recorder/state.h"

struct schedule {
	bool was_delayed;
	bool was_overridden; /* by the window of an inner `trace` */
	bool has_begun;
	bool has_ended;
	bool owes_kill;
	int launches_at_end;
	int64_t spared_until_ns;
	int64_t next_trim_ns;
};

/* Does what is due, and returns the host time at which to call it again at the latest. */
int64_t schedule_run(struct schedule *schedule, struct recorder *recorder);

/* For the task's end, after log_queue_stop() and before the last facts are written. */
void schedule_finish(const struct schedule *schedule, struct recorder *recorder, int64_t ended_ns);
