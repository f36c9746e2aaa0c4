/* What the viewer needs of a report to answer quickly, as tables:
 *
 *     view_extent       start, end, events
 *     view_ranks        rank_id, step, rank, program, host, start, end, recorded_ns, lanes
 *     view_recorded     rank_id, start, end: in order
 *     view_tracks       track_id, rank_id, process_id, pid, program, kind, name, unit, is_of_host,
 *                       thread_id, tid, device, stream, length, rows, hidden, gaps_track
 *     view_calls        call_id, caller_id, name_id, calls, total_ns: the tree of nested events
 *     view_standby      track_id, name_id: the events that model_is_standby() holds for
 *     view_unfinished   event_id, end: until when an event that never ended counts
 *     view_pages        see lane.h
 *     view_matrix       see matrix.h
 *     view_summed*      see summed.h
 *
 * The ids of ranks and tracks count from 0. `lanes` has a bit for each enum rank_lane that the rank
 * has. `hidden` is the number of events that are nested too deeply to have a row. `gaps_track` is
 * the one with the ROW_UNRECORDED of the track's process, or -1 if all of that was recorded.
 */
#pragma once

#include "display/tracks/tracks.h"

/* Makes the tables in `schema`, which is "main" or "temp". */
int index_build(const struct tracks *tracks, const char *schema);
