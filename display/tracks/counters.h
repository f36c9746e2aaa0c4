/* The tracks of values over time, from whichever views of the report have such. */
#pragma once

#include "display/tracks/tracks.h"

/* Sorts all values into a temporary table. */
int counters_begin(sqlite3 *db);

/* `place` is a track that has only its process and rank. */
int counters_add(struct tracks *tracks, struct track place);

/* Gives a counter's values within the excerpt, in order, from the one that held when it began.
 * `take` returns 0, or -1 to end the walk. */
int counter_walk(const struct tracks *tracks, const struct track *track,
		 int (*take)(void *context, int64_t time, double value), void *context);
