/* Reads a log, which may be torn, damaged or still growing. It never writes. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"
#include "report/log/chunk.h"

enum {
	/* Streams and images are numbered without gaps, but for the few that failed or are late.
	 * So a number this far beyond the known ones is damage, and gets no memory. */
	LOG_MAX_NUMBER_GAP = 64 * 1024,
};

/* Serial numbers from `first` to `last` are all in the log. */
struct serial_run {
	uint64_t first;
	uint64_t last;
};

struct log_stream {
	VECTOR(off_t) chunks;
	VECTOR(struct serial_run) runs; /* more than one after the flight recorder trimmed it */
	uint64_t last_serial;
	uint64_t events;
	uint64_t words;
};

struct log_reader {
	int file;
	VECTOR(struct log_stream) streams; /* by number */
	uint64_t events;
	off_t file_bytes;
	off_t good_bytes; /* where the index ends */
	bool damaged;	  /* a check failed, which a torn end alone does not cause */
	struct unpacker *unpacker;
};

/* A place in a stream. Each reader serves one cursor at a time. */
struct log_cursor {
	struct log_reader *reader;
	uint32_t stream;
	size_t next_chunk;
	size_t end_chunk;
	const uint64_t *next;
	const uint64_t *end;
	uint64_t serial; /* of the latest event, which may be the record just returned */
};

bool file_is_log(int file);

/* Indexes the first `bytes` of an open file, or all of it if that is negative. */
struct log_reader *log_reader_new(int file, off_t bytes);
void log_reader_free(struct log_reader *reader);

bool log_read_header(const struct log_reader *reader, off_t offset, struct chunk_header *header);
bool log_has_event(const struct log_reader *reader, event_ref event);

/* Whether the chunks within the first `bytes` can all be read. */
bool log_is_sound(struct log_reader *reader, off_t bytes);

struct log_cursor log_cursor_at(struct log_reader *reader, uint32_t stream);
bool log_cursor_refill(struct log_cursor *cursor);

/* The next record, which is sound, or NULL. A thread's stream ends at a damaged chunk, since the
 * names of later events may have been defined there. */
static inline const uint64_t *log_next(struct log_cursor *cursor)
{
	if (cursor->next == cursor->end && !log_cursor_refill(cursor))
		return NULL;

	const uint64_t *record = cursor->next;

	cursor->next += record_words(*record);
	cursor->serial += !!(*record & RECORD_OPENS);
	return record;
}
