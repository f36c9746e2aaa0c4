/* The analyses that make findings, a file each. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/iterations/series.h"

/* Calls that could never have ended. A rank that is merely slow is not blamed for a wait below
 * `patience_ns`. */
int find_hangs(struct findings *findings, int64_t patience_ns);

/* NCCL's operations on which the ranks disagree. A rank that has since been held for `patience_ns`
 * has hung. */
int find_mismatches(struct findings *findings, int64_t patience_ns);

/* Steps whose ranks are all overdue in MPI, and of which find_hangs() had nothing to say. */
void find_standstill(struct findings *findings, int64_t patience_ns);

/* Adds to a step's first hang that an unfinished collective's roots differ, if they do. */
int find_differing_roots(struct findings *findings);

/* Ranks that lacked a core. */
void find_shared_cores(struct analysis *analysis);

/* Ranks that kept others waiting. It leaves out what the findings so far have explained. */
void find_delays(struct analysis *analysis);

/* What the host did while a GPU had nothing to do. */
void find_gpu_idle(struct analysis *analysis);

/* Iterations that take much longer than the usual one. */
void find_slow_iterations(struct analysis *analysis, const series_list *list);

/* Iterations that get slower as the run goes on. */
void find_drift(struct analysis *analysis, const series_list *list);

/* The modules of checks.sql. */
int find_by_sql(struct findings *findings);
