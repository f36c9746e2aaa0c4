/* A table of tallies: the end of a ring's file, where a thread keeps what is not worth a record
 * each time. That is the sums of its calls under the OS runtime's threshold, and the call it is in.
 *
 * Only the thread writes it. It turns the sums into facts when the table is full, and about once a
 * second; the recorder does the same with what is left when the process is gone.
 */
#pragma once

#include <stdatomic.h>

#include "records.h"

enum {
	MAX_TALLIES = 128,
	TALLY_TEXT_BYTES = 12 * 1024,
};

struct tally {
	uint64_t key;
	uint32_t tid;
	uint32_t type;	  /* of the record that a longer call gets */
	uint32_t name_at; /* in `texts` */
	uint32_t path_at; /* the same; 0 is no path */
	int64_t calls;
	int64_t ticks;
	int64_t bytes;
	int64_t errors;
};

struct tally_table {
	/* 0 outside a call. The next two are good while it stays the same. */
	_Atomic uint64_t pending_start;
	uint64_t pending_tally;
	int64_t pending_address;

	uint64_t started_ticks;
	uint32_t count;
	uint32_t text_bytes;
	uint8_t index[2 * MAX_TALLIES]; /* by key: a tally's number plus 1 */
	struct tally tallies[MAX_TALLIES];
	char texts[TALLY_TEXT_BYTES];
};

/* Safe also on a table that the program wrote over, if its last byte is NUL. */
static inline const char *tally_text(const struct tally_table *table, uint32_t at)
{
	return at && at < TALLY_TEXT_BYTES ? table->texts + at : NULL;
}

static inline struct record_osrt_tally tally_fact(const struct tally_table *table,
						  const struct tally *tally, double ns_per_tick)
{
	const char *other_kind = tally->type == TYPE_OSRT_LOCK ? "lock" : "wait";

	return (struct record_osrt_tally){
		.tid = tally->tid,
		.name = tally_text(table, tally->name_at),
		.kind = tally->type == TYPE_OSRT_IO ? "io" : other_kind,
		.path = tally_text(table, tally->path_at),
		.calls = tally->calls,
		.total_ns = (int64_t)((double)tally->ticks * ns_per_tick),
		.bytes = tally->bytes,
		.errors = tally->errors,
	};
}
