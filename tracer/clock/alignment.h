/* Places the clock domains of a run on one timeline, for merge. Only whole clocks are moved. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

struct alignment;

struct alignment *alignment_new(void);
void alignment_free(struct alignment *alignment);

/* Takes in what one input, a report of a single clock domain, knows of its clock. Returns the
 * input's number, counted from 0, or -1. */
int alignment_add_input(struct alignment *alignment, sqlite3 *input);

/* Fits the clocks, once every input is in. Time 0 is the start of the earliest task. */
void alignment_solve(struct alignment *alignment);

/* A time of that input, on the merged timeline. It never decreases as `time` grows. */
int64_t alignment_map(struct alignment *alignment, int input, int64_t time);

/* Improves the fit from the messages and collectives of a report that was merged with it. Returns
 * 1 if a clock moved, so that the merge must be made again; otherwise 0, or -1. */
int alignment_tighten(struct alignment *alignment, sqlite3 *merged);

/* Fills `_clocks`, the times in the row of `_run`, and the diagnostics about clocks. */
int alignment_store(struct alignment *alignment, sqlite3 *merged);
