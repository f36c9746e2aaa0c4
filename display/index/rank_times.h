/* The tables of an index that say where each rank's time went: `view_ranks`, `view_recorded`, and
 * the ranks' lanes. */
#pragma once

#include "display/tracks/tracks.h"

/* `insert` is from lanes_create(). */
int rank_times_build(const struct tracks *tracks, const char *schema, sqlite3_stmt *insert);
