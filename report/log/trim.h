/* Makes a copy of a log without its old events, for the flight recorder and for `trace status`.
 *
 * Of the chunks that lie wholly before the cut, the copy keeps the facts, the texts still in use,
 * the events that had not ended, and each stream's last event, which may be a polling loop that
 * still goes on. Later chunks are copied as they are, and so are those of the windows that
 * --save-on-stall has saved.
 */
#pragma once

#include "report/log/writer.h"

/* For `cut_ticks`: no event or sample goes, and all the totals of --summary are added up. */
#define TRIM_ONLY_TOTALS UINT64_MAX

/* Reads the first `bytes` of `from`, or all if that is negative. Returns the size of the copy, or
 * -1 with errno set. */
off_t log_trim(int from, off_t bytes, int to, uint64_t cut_ticks);

/* The same, but each thread keeps its trim_share() of `events`, however long ago those were. */
off_t log_trim_to_latest(struct log_reader *reader, int to, uint64_t events);

/* Whether that would let anything go. */
bool log_needs_trim(const struct log_reader *reader, uint64_t events);

/* An equal share, but enough for the requests of most waits. */
uint64_t trim_share(uint64_t events, size_t threads);
