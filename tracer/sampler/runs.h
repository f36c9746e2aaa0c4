/* Pairs context switches into runs: the times that a thread had a core. */
#pragma once

#include "tracer/sampler/perf.h"

/* Takes any record of the task's events. A run that ends is written only if `is_capturing`. */
void runs_take(const struct perf_record *record, bool is_capturing);

/* Writes the part so far of each run older than `age_ns`, so that a kill loses little. */
void runs_cut(int64_t now_ns, int64_t age_ns, bool is_capturing);
