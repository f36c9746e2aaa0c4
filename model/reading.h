/* Reads a report's large tables, which is most of an analysis. As a job, the launcher's tasks each
 * pack ranges of rows into files, and the leader takes those in order: so it sees the very rows
 * that it would have read alone. */
#pragma once

#include "base/work_pool.h"
#include "model/scan.h"

#define EVENT_COLUMNS "event_id, thread_id, name_id, start, duration, count"
#define COLLECTIVE_COLUMNS "event_id, comm, instance, root, send_bytes, recv_bytes"

/* reading.c has their columns. */
enum large_table {
	LARGE_EVENTS,
	LARGE_MESSAGES,
	LARGE_COLLECTIVES,
	LARGE_TABLES,
};

struct reading {
	const char *report; /* by which a helper opens it */
	sqlite3 *db;
	struct work_pool *pool; /* NULL outside a job */
	uint64_t memory_bytes;	/* an analysis that needs more spills; 0 for the default */
};

/* Returns 1 in the leader, and in a process that is no task of a job; these then set `db`. In a
 * helper, returns 0 when the reading is over. `job` and `rank` are as the launcher gives them, and
 * `job.launch` must outlive the reading. */
int reading_gather(struct reading *reading, struct pool_members job, int rank);

/* Lets the helpers go. */
void reading_dismiss(struct reading *reading);

/* At least the number of the table's rows. */
int reading_count(const struct reading *reading, enum large_table table, int64_t *rows);

int reading_scan(const struct reading *reading, enum large_table table, row_visitor *visit,
		 void *state);
