/* The samples of each thread, running or asleep, as the lane ROW_SAMPLES of its track. A sample
 * ends at its time and lasts as long as it stands for. Its `event_id` is its stack's id, and its
 * `name_id` that of its function in the first of these tables:
 *
 *     view_functions   name_id, name: the program's own innermost function, or else the leaf
 *     view_sampled     track_id: the tracks that have samples
 */
#pragma once

#include "report/store/database.h"

/* Needs the rest of the index, in "main". */
int sample_lanes_build(sqlite3 *db);
