/* The totals of --summary in a model. They include the events that a process kept besides, so a
 * figure takes a process's totals or its events, and never both. */
#pragma once

#include "model/model.h"

/* Ends each message about what a report with only totals cannot give. */
#define EVENTS_ADVICE "add --keep-last to --summary, or use `trace start` while the job runs"

/* A row of `raw_totals`. */
struct scanned_total {
	uint32_t thread;
	uint32_t name;
	enum role role;
	struct span interval;
	int64_t calls;
	int64_t total_ns;
	int64_t min_ns; /* these two are RECORD_NULL without calls */
	int64_t max_ns;
};

typedef void total_visitor(void *state, const struct scanned_total *total);

/* Visits them thread by thread. */
int model_scan_totals(const struct model *model, total_visitor *visit, void *state);

/* A part of the time in which a task was busy, as model/busy.h defines that. */
struct scanned_time {
	uint32_t process;
	enum busy_kind kind; /* BUSY_KINDS for the time that is both in MPI and in CUDA calls */
	struct span interval;
	int64_t ns;
};

typedef void time_visitor(void *state, const struct scanned_time *time);

int model_scan_times(const struct model *model, time_visitor *visit, void *state);

/* For model_load(). */
int model_load_totals(struct model *model);

/* Whether there are totals, and no time in which events were kept. */
bool model_has_only_totals(const struct model *model);

/* Whether a process's last moments are only in its totals. */
bool model_ends_without_events(const struct model *model);

/* Fails if there are only totals. `what` is the subject of "needs events". */
int model_require_events(const struct model *model, const char *what);

/* NULL if the events cover all that the totals do. Otherwise it says how much they cover, as in
 * "2.0 s of 60 s". The caller frees it. */
char *model_share_with_events(const struct model *model);

/* The time that a process's figures are of. */
static inline const span_set *process_counted_time(const struct process *process)
{
	return process->is_summed ? &process->summed : &process->recorded;
}
