/* Fills a draft's empty tables by writing their pages (pages.h). While it does, SQL may read the
 * draft as it was and use temporary tables, but must not change it.
 *
 * A row whose key is not the greatest so far waits in a temporary table, and SQLite inserts it at
 * the end. Of two rows with one key, the first stands.
 */
#pragma once

#include "report/store/scanner.h"

/* Commits the draft's transaction. If that fails, so does all that follows. */
struct loader *loader_begin(sqlite3 *db);

/* The loader's batch for one of the catalog's tables, which the draft must have. */
struct row_batch *loader_batch(struct loader *loader, const struct table *table);

/* Adds the scanner's row to a loader's batch, under a shifted key. Mostly its bytes serve as they
 * are. */
int loader_add_scanned(struct row_batch *batch, const struct scanner *scanner, int64_t key_shift);

/* Appends a table's rows as they are, from one of merge's own files. Any keys must go on growing.
 */
int loader_append_all(struct loader *loader, const struct table_file *file,
		      const struct table *table);

/* Frees the loader. If `result` is 0, completes the tables and begins a transaction; otherwise
 * returns that, and the draft is good only to be abandoned. No statement may be running. */
int loader_finish(struct loader *loader, int result);
