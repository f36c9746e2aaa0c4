/* The main loops of a run, as analysis/iterations/series.h has them, in tables:
 *
 *     view_loops        loop_id, iterations, usual_ns
 *     view_loop_ranks   loop_id, rank_id
 *     view_iterations   loop_id, iteration, start, end
 */
#pragma once

#include "analysis/analysis.h"

/* Needs the index's `view_ranks`. */
int loops_build(const struct analysis *analysis, const char *schema);
