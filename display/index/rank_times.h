/* The tables of an index that say where each rank's time went: `view_ranks`, `view_recorded`, and
 * the ranks' lanes. */
#pragma once

#include "display/tracks/walk.h"

int rank_times_create(sqlite3 *db, const char *schema);

/* Writes one rank's part. `insert` is from lanes_create(). */
struct rank_writer *rank_writer_new(const struct tracks *tracks, size_t rank_id, const char *schema,
				    sqlite3_stmt *insert);

/* It must be shown all events of the rank's threads, as their tracks are walked. */
void rank_writer_see(struct rank_writer *writer, uint32_t thread, const struct walked_event *event);

/* Tells of any failure so far, and frees the writer. */
int rank_writer_finish(struct rank_writer *writer);
