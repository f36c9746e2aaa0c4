/* The tracks of GPU streams. Device work is stored as it was delivered, so it is sorted into the
 * temporary table `track_gpu_work` (process_id, device, stream, start, event_id, duration, name_id,
 * launch). */
#pragma once

#include "display/tracks/tracks.h"

int streams_begin(sqlite3 *db);
/* `place` is a track that has only its process and rank. */
int streams_add(struct tracks *tracks, struct track place);
