/* Places the clock domains of a run on one timeline, for merge. Only whole clocks are moved. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

#include "report/clock/clock_map.h"

struct alignment;

struct alignment *alignment_new(void);
void alignment_free(struct alignment *alignment);

/* Takes in what one input, a report of a single clock domain, knows of its clock. Returns the
 * input's number, counted from 0, or -1. */
int alignment_add_input(struct alignment *alignment, sqlite3 *input);

/* Fits the clocks, once every input is in. Time 0 is the start of the earliest task. */
void alignment_solve(struct alignment *alignment);

/* How the input's times are placed now. The knots are the alignment's, and last until it moves. */
struct clock_map alignment_clock(const struct alignment *alignment, int input);

/* If not, the next two can change nothing. */
bool alignment_has_several_clocks(const struct alignment *alignment);

/* Takes the start of a send and the end of its receive, as clock_map_moment() gives them. Those in
 * one domain and in order may be left out. */
void alignment_add_message(struct alignment *alignment, struct host_moment sent,
			   struct host_moment received);

/* Improves the fit, once, from those messages and from the collectives of a report that was merged
 * with it. Returns 1 if a clock moved: then the messages must be added again, so that the early
 * ones are counted. Otherwise 0, or -1. */
int alignment_tighten(struct alignment *alignment, sqlite3 *merged);

/* Fills `_clocks`, the times in the row of `_run`, and the diagnostics about clocks. */
int alignment_store(struct alignment *alignment, sqlite3 *merged);
