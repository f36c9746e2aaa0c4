/* Where a piece of GPU work ran, and what launched it, whichever kind of work it is. */
#pragma once

#include "report/store/database.h"

/* SQL for a table with the columns of `raw_events`, and then `device`, `stream`, `launch` and
 * `bytes`. The first two are -1 and the others NULL where they do not apply. Unlike `gpu_work` it
 * has every event, and finding one by its id costs only look-ups by key, also in a join. */
extern const char device_work_events[];

/* What does not apply is RECORD_NULL. */
struct device_work {
	int64_t launch_event;
	int64_t bytes;
};

/* `*query` starts as NULL, and the caller finalizes it. */
int device_work_read(sqlite3 *db, sqlite3_stmt **query, int64_t event_id, struct device_work *work);
