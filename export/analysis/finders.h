/* The analyses that make findings, a file each. */
#pragma once

#include "export/analysis/analysis.h"

/* Calls that could never have ended. A rank that is merely slow is not blamed for a wait below
 * `patience_ns`. */
int find_hangs(struct findings *findings, int64_t patience_ns);

/* Ranks that kept others waiting. */
void find_delays(struct analysis *analysis);

/* What the host did while a GPU had nothing to do. */
void find_gpu_idle(struct analysis *analysis);

/* The modules of checks.sql. */
int find_by_sql(struct findings *findings);
