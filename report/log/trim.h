/* Makes a copy of a log without its old events, for the flight recorder and for `trace status`.
 *
 * Of the chunks that lie wholly before the cut, the copy keeps the facts, the texts still in use,
 * the events that had not ended, and each stream's last event, which may be a polling loop that
 * still goes on. Later chunks are copied as they are.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Reads the first `bytes` of `from`, or all if that is negative. Returns the size of the copy, or
 * -1 with errno set. */
off_t log_trim(int from, off_t bytes, int to, uint64_t cut_ticks);

/* Appends a stretch of one file to another. Returns the new size of `to`, or -1. */
off_t log_copy(int from, off_t start, off_t end, int to, off_t to_size);
