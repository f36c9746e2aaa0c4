/* The tracks of GPU streams. Device work is stored as it was delivered, so it is sorted into the
 * temporary table `track_gpu_work` (process_id, device, stream, start, event_id, duration, name_id,
 * launch). */
#pragma once

#include "display/tracks/tracks.h"

/* What follows "FROM _events e" for the columns below. */
#define WORK_JOINS                                                                                 \
	" LEFT JOIN _cuda_kernel k ON k.event_id = e.event_id"                                     \
	" LEFT JOIN _cuda_copy c ON c.event_id = e.event_id"                                       \
	" LEFT JOIN _cuda_memset m ON m.event_id = e.event_id"                                     \
	" LEFT JOIN _cuda_graph g ON g.event_id = e.event_id "
#define WORK_DEVICE "coalesce(k.device, c.device, m.device, g.device, -1)"
#define WORK_STREAM "coalesce(k.stream, c.stream, m.stream, g.stream, -1)"
#define WORK_LAUNCH "coalesce(k.launch, c.launch, m.launch, g.launch)"

int streams_begin(sqlite3 *db);

/* Adds the streams of a process whose device work is within this range of ids. */
int streams_add(struct tracks *tracks, const struct traced_process *process, int64_t first_event,
		int64_t last_event);

/* A query for (device, stream, launch, bytes) of the event ?1; -1 where it has no device or stream.
 */
sqlite3_stmt *streams_prepare_lookup(sqlite3 *db);
