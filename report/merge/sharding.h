/* Makes a merged report one that stays in shards (report/store/shards.h). NAME.sqlite gets the
 * small tables, and the files with the events and the messages move to the folder NAME.shards. */
#pragma once

#include "report/merge/round.h"
#include "report/store/report.h"

/* Adds the files of WORK_SHARD and WORK_MESSAGES to the draft, and commits it. */
int sharding_commit(const struct merge_item *lead, struct report_draft *draft, const char *output);

/* Adds the rows of WORK_SHARD that a report has in its own file. */
int sharding_copy_small_tables(const struct merge_item *lead, sqlite3 *db);

/* For a report of one file that has replaced one in shards. */
void sharding_remove(const char *output);
