/* What an item needs to know of its inputs: where their ids and times go in the merged report. The
 * leader writes this in two files, since the clocks may be fitted again. The first also has the
 * merged `_names`. */
#pragma once

#include "report/clock/clock_map.h"
#include "report/merge/round.h"
#include "report/store/report.h"
#include "report/store/scanner.h"

enum {
	ID_KINDS = COLUMN_EVENT + 1,
	ALL_SHARES = -1,
};

struct placed_input {
	sqlite3 *db;
	const struct table_file *tables;
	int64_t id_bases[ID_KINDS]; /* by column type */
	int64_t last_ids[ID_KINDS]; /* its own */
	int64_t *name_ids;	    /* by the input's own, less 1 */
	size_t name_count;
	bool has_clock;
	struct clock_map clock;
};

struct manifest *manifest_begin(const char *path);

/* Numbers an input's ids and names. Only manifest_add_input() then makes it a part of the merge. */
int manifest_read_input(struct manifest *manifest, sqlite3 *input);
int manifest_add_input(struct manifest *manifest, int number, int share, const char *path);

/* As report_finish(), and frees the manifest. */
int manifest_finish(struct manifest *manifest, const char *path, int result);

int manifest_begin_clocks(struct report_draft *draft, const char *path);
int manifest_add_clock(sqlite3 *clocks, int number, struct clock_map clock);

/* Returns 0, or -1 if the input is at fault or there is no room: database_ran_out() tells. */
typedef int input_visitor(void *context, struct placed_input *input);

/* Visits the inputs of the share that has the item's number. Returns as merge_item_make() does. */
int manifest_visit(struct merge_item *item, input_visitor *visit, void *context);
