/* A report that is too large for one file. Its large tables are virtual, and their rows lie in the
 * shards that the table `_shards` lists:
 *
 *	table_name, file	the file is named from the report's folder
 *	first, last		the rowids that the file has rows between, as the report numbers
 *them base			what to add to the file's own rowids for that
 *
 * So every view and query works as on one file, in a connection that report_open() made. Another
 * SQLite client fails on those tables, and never sees only a part of them.
 */
#pragma once

#include <sqlite3.h>

/* A client without it says "no such module", and then this. */
#define SHARDS_MODULE "shards_that_only_trace_reads"

/* CREATE VIRTUAL TABLE takes the `table_name`, and then the definitions of the columns. */
void shards_register(sqlite3 *db);
