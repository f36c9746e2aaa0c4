/* Copies reports into a merged one. The catalog's column types say which values get new numbers
 * and which are moved onto the merged clock, so no table needs code of its own. A failure may leave
 * a part of the rows behind. */
#pragma once

#include "report/merge/manifest.h"
#include "report/store/loader.h"

/* Copies the row that the scanner is at, which is the input's. */
int copy_row(struct loader *loader, struct placed_input *input, const struct scanner *scanner);

int copy_table(struct loader *loader, struct placed_input *input, const struct table *table);

/* Copies all that merge copies. It is an input_visitor, with a loader as its context. */
int copy_input(void *loader, struct placed_input *input);

/* A work item of WORK_SHARD. */
int copy_make_shard(struct merge_item *item, const char *path);

/* Appends all rows of a file of WORK_SHARD or WORK_MESSAGES. */
int copy_work_file(struct loader *loader, const char *path);

typedef bool table_test(const struct table *table);

/* Appends, as they are, the rows of one of merge's own files, which are to be few. It ends the
 * draft's transaction and begins it anew. `is_wanted` may be NULL. */
int copy_part(sqlite3 *db, const char *path, table_test *is_wanted);
