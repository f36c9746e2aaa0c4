/* What the overview shows of the totals of --summary, as tables that only such a report's index
 * has:
 *
 *     view_summed         has_only_totals
 *     view_summed_ranks   rank_id, alive_ns, recorded_ns, mpi_ns, cuda_ns, gpu_ns, both_ns
 *     view_summed_names   name_id, calls, total_ns: negative ids are the waits of idle threads
 *
 * They are of the intervals that overlap the excerpt.
 */
#pragma once

#include "display/index/sums.h"

int summed_build(const struct tracks *tracks, const char *schema);

/* Sets what the layout says of totals. */
int summed_read_notice(struct layout *layout, sqlite3 *db);

/* Replaces the splits, by rank_id, of the ranks that have totals. */
int summed_splits(const struct layout *layout, sqlite3 *db, struct time_split *splits);

/* As sums_by_name(), from the totals of the ranks that have them and the events of the others. */
int summed_by_name(const struct layout *layout, struct lane_reader *reader,
		   struct sums_question question, struct name_totals *totals);
