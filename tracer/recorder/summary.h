/* --summary: the recorder adds records to totals, and logs only those that were asked for.
 *
 * The totals cover every event, kept or not. About once a second the log gets what they have grown
 * by, and the calls that are pending, so a kill loses no more than that. docs/summary.md says what
 * is counted, and summary_state.h how the work is divided.
 */
#pragma once

#include "common/session.h"
#include "tracer/recorder/log_queue.h"

struct summary *summary_new(struct session *session, struct log_queue *log, uint64_t start_ticks);

/* The stream whose records come next. Call it after reading the ring's head. */
void summary_begin_stream(struct summary *summary, uint32_t stream, uint32_t image,
			  bool has_lost_parts);

/* Takes a sound record, and returns whether it is to be logged too. `serial` and `header` are as
 * for packer_add(). */
bool summary_take(struct summary *summary, uint64_t serial, uint64_t header,
		  const uint64_t *record);

/* The same for a record of the task's own stream. */
bool summary_take_fact(struct summary *summary, const uint64_t *record);

/* Call it when all streams have been drained of what they had at `ticks`. */
void summary_settle(struct summary *summary, uint64_t ticks);

void summary_close_stream(struct summary *summary, uint32_t stream);

/* Logs the totals up to the last summary_settle(), if that is due or `is_last`. */
void summary_flush(struct summary *summary, bool is_last);

/* Logs them even if that is not due, and returns the ticks up to which they reach. */
uint64_t summary_flush_now(struct summary *summary);

/* Has the log's totals added up, if they have grown enough. That hides when each was logged. */
void summary_trim_if_due(struct summary *summary);

/* Whether an event that begins at these ticks is logged. */
bool summary_keeps(const struct summary *summary, int64_t time);
