/* Copies reports into a merged one. The catalog's column types say which values get new numbers
 * and which are moved onto the merged clock, so no table needs code of its own.
 *
 * Each function runs within a draft's transaction, which it ends and begins anew. A failure may
 * leave a part of the rows behind. */
#pragma once

#include "tracer/merge/roster.h"

/* Rows to copy: those of the table for which the condition holds. A NULL table ends a list. */
struct excerpt {
	const char *table;
	const char *condition; /* in it, the input is the schema `input` */
};

/* Copies all that merge copies, or only the excerpts. The draft gets the tables that it needs. */
int copy_input(sqlite3 *db, struct placed_input *input, const struct excerpt *excerpts);

/* A piece of WORK_SHARD. */
int copy_make_shard(struct piece *piece, const char *path);

typedef bool table_test(const struct table *table);

/* Appends, as they are, the rows of one of merge's own files. `is_wanted` may be NULL. */
int copy_part(sqlite3 *db, const char *path, table_test *is_wanted);
