/* Takes a name for a run. The tasks of one launch may all try at once, on different hosts and
 * without locks: they end up in one folder, which no other run gets. */
#pragma once

#include "report/store/run_folder.h"
#include "tracer/task/output_name.h"

struct claim {
	const struct output_name *output;
	const struct plan *plan;
	bool overwrite;
	bool is_shared;	 /* made by each task of a launch, which becomes step 0 */
	const char *key; /* a folder whose id starts with this is the run's own */
	/* NULL, or the start of `key`, which a number follows. A run with a greater number there
	 * is never overwritten, but joined. */
	const char *series;
};

/* Returns the name, whose NAME.ranks now holds the plan, or NULL. */
char *claim_name(const struct claim *claim);
