/* What the viewer needs of the analysis's waits, as tables:
 *
 *     view_waits        event_id, start, end, late_event: each wait, by the call that waited
 *     view_wait_times   rank_id, measure, start, end, before_ns, ns
 *
 * The second has a rank's running total of a measure: it is `before_ns` at `start`, and grows
 * evenly by `ns` until `end`. So the total within any span costs two look-ups, however long that
 * is. A lane could not hold this, since many ranks can wait for one at the same time.
 */
#pragma once

#include "analysis/analysis.h"

enum wait_measure {
	MEASURE_WAITING, /* the rank's own waits */
	MEASURE_BLAME, /* its shares of others' waits, as causes.h has them, at the waits' times */
	WAIT_MEASURES,
};

/* Needs the index's `view_ranks`. */
int wait_times_build(struct analysis *analysis, const char *schema);

/* Reads the running totals. It is quickest when it is asked for rising times. Set `db`, and leave
 * the rest 0. */
struct wait_reader {
	sqlite3 *db;
	sqlite3_stmt *rows;
	size_t rank_id;
	enum wait_measure measure;
	struct span known; /* the times that the row in hand answers for */
	struct span growth;
	int64_t before_ns;
	int64_t ns;
};

int wait_times_until(struct wait_reader *reader, size_t rank_id, enum wait_measure measure,
		     int64_t time, int64_t *total_ns);
void wait_reader_free(struct wait_reader *reader);
