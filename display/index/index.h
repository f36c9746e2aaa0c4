/* What the viewer needs of a report to answer quickly, as tables:
 *
 *     view_extent   start, end, events
 *     view_ranks    rank_id, step, rank, program, host, start, end
 *     view_tracks   track_id, rank_id, process_id, pid, program, kind, name, unit, is_of_host,
 *                   thread_id, tid, device, stream, length, rows, hidden, extra_lanes
 *     view_calls    call_id, caller_id, name_id, calls, total_ns: the tree of nested events
 *     view_pages    see lane.h
 *     view_matrix   see matrix.h
 *
 * Both kinds of id count from 0. `hidden` is the number of events that are nested too deeply to
 * have a row. `extra_lanes` has a bit for each lane past MAX_ROWS that the track has.
 */
#pragma once

#include "display/index/lane.h"
#include "display/tracks/tracks.h"

/* Makes the tables in `schema`, which is "main" or "temp". */
int index_build(const struct tracks *tracks, const char *schema);

struct indexed_rank {
	int64_t start;
	int64_t end;
	size_t first_track;
	size_t track_count;
};

struct indexed_track {
	int64_t rank_id;
	enum track_kind kind;
	int rows;
	unsigned extra_lanes;
};

/* What of an index is kept in memory. It does not change, so threads can share it. */
struct layout {
	int64_t start;
	int64_t end;
	int64_t events;
	VECTOR(struct indexed_rank) ranks;
	VECTOR(struct indexed_track) tracks;
};

int layout_read(struct layout *layout, sqlite3 *db);
void layout_free(struct layout *layout);

static inline bool track_has_lane(const struct indexed_track *track, enum lane_row row)
{
	return track->extra_lanes >> (row - MAX_ROWS) & 1;
}
