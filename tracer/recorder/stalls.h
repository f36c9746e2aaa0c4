/* --save-on-stall: finds the calls and gaps that last too long, and saves the flight recorder's
 * window when any rank of the job has had one.
 *
 * A stall is reported when it has lasted long enough, and again when it ends. To save a window is
 * to note it in the log, whose trims then leave it alone (report/log/trim.h). */
#pragma once

#include "base/memory.h"
#include "common/record.h"

struct recorder;
struct stream;

/* Of one stream. */
struct call_watch {
	uint64_t serial; /* of its latest call */
	uint64_t ticks;	 /* when that began or ended; 0 if its time is not to be judged */
	bool is_in_call;
	bool is_reported;
	uint32_t text_id; /* the latest text, which may be the next call's name */
	char text[32];
};

struct gap {
	uint64_t since;
	uint64_t until;
};

struct stalls {
	VECTOR(struct gap) gaps; /* too long, unless a stream that is still to be read fills them */
	uint64_t last_ticks; /* of any thread's latest call; 0 while gaps are not to be judged */
	bool gap_is_reported;
	bool has_calls; /* until then, ranges stand in for them */
	int64_t next_note_ns;

	bool must_save;
	int64_t saved_ns;
	int64_t kept_since_ns; /* no trim has cut later, and no saved window ends later */
	uint64_t saved_ticks;  /* when the latest was noted */
};

/* Looks at the stream's records from its tail up to `head`. */
void stalls_scan(struct recorder *recorder, struct stream *stream, uint64_t head);

/* For when all calls before `ticks` have been scanned. */
void stalls_judge_gaps(struct recorder *recorder, uint64_t ticks);

/* For when all that began before `drained_ns` has been added to the log. */
void stalls_end_period(struct recorder *recorder, int64_t drained_ns);

/* For when all has been added to the log. */
void stalls_finish(struct recorder *recorder, int64_t ended_ns);

/* How much the flight recorder keeps while the task runs. */
int64_t stalls_window_ns(const struct recorder *recorder);
