/* The samples of each thread, running or asleep, as the lane ROW_SAMPLES of its track. A sample
 * lasts as long as it stands for: around its time if the thread ran, and up to it if that slept.
 * Its `name_id` and its `event_id` are keys of these tables, since a stack's own id is a long hash:
 *
 *     view_functions   name_id, name: the program's own innermost function, or else the leaf
 *     view_stacks      number, stack_id
 *     view_sampled     track_id: the tracks that have samples
 */
#pragma once

#include "report/store/database.h"

/* Needs the rest of the index, in "main". */
int sample_lanes_build(sqlite3 *db);
