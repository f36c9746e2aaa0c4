/* SQL functions that SQLite lacks, for the reports and for a user's queries:
 *
 *     median(x), stdev(x)   aggregates; stdev is that of a sample, and 0 for one value
 *     enclosing(id, start, end, is_range) OVER (PARTITION BY thread ORDER BY start, end DESC
 *                                               ROWS UNBOUNDED PRECEDING)
 *                           the id of the latest earlier range that holds the row, or NULL
 */
#pragma once

#include <sqlite3.h>

#include "base/memory.h"

void functions_register(sqlite3 *db);

/* For an aggregate that finds its numbers elsewhere: its steps add to this list, and it ends as
 * median() or stdev() does. */
typedef VECTOR(double) number_list;

number_list *aggregate_numbers(sqlite3_context *context);
void aggregate_finish_median(sqlite3_context *context);
void aggregate_finish_stdev(sqlite3_context *context);
