/* How a task is recorded. Plain data: it lives in the session, and reaches the tasks of a
 * launch through a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	CHOICE_MAX_BYTES = 2048,
	RANK_LIST_MAX_BYTES = 4096,
	SETTING_TEXT_BYTES = 1024,
};

/* Switches that a source reads with trace_core_has_option(). */
enum source_option {
	OPTION_MPI_KEEP_POLLS = 1 << 0,
	OPTION_MPI_CALL_SITES = 1 << 1,
	OPTION_CUDA_KERNELS_ONLY = 1 << 8,
	OPTION_CUDA_ALL_CALLS = 1 << 9,
	OPTION_CUDA_WHOLE_GRAPHS = 1 << 10,
	OPTION_CUDA_FIND_CULPRIT = 1 << 11,
	OPTION_PYTORCH_FUNCTIONS = 1 << 12,
	OPTION_PYTORCH_OPERATORS = 1 << 13,
	OPTION_PYTORCH_SHAPES = 1 << 14,
};

enum call_paths {
	CALL_PATHS_AUTO,
	CALL_PATHS_ALL,
	CALL_PATHS_NONE,
};

enum capture_trigger {
	CAPTURE_ALWAYS,
	CAPTURE_BY_CUDA,
	CAPTURE_BY_NVTX,
};

/* --capture-range and its kin. */
struct capture_settings {
	enum capture_trigger trigger;
	int64_t most_ranges; /* 0: any number */
	bool has_end;	     /* --capture-range-end was given */
	bool stays_on;	     /* the end of a range is ignored */
	bool shuts_down;     /* the end of the last range sends `kill_signal` */
	char nvtx_range[SETTING_TEXT_BYTES];
	char nvtx_domain[SETTING_TEXT_BYTES]; /* empty for the default domain, "*" for any */
};

/* --nvtx-domain-include and --nvtx-domain-exclude. */
struct domain_filter {
	enum {
		DOMAINS_ALL,
		DOMAINS_LISTED,
		DOMAINS_UNLISTED,
	} keeps;
	bool lists_default;
	char names[SETTING_TEXT_BYTES]; /* each ends with a NUL, and an empty one ends the list */
};

#define GPUS_ALL "all"
#define GPUS_VISIBLE "cuda-visible"

struct gpu_settings {
	char cupti[SETTING_TEXT_BYTES];		 /* a file or a folder; empty to search */
	char kernel_pattern[SETTING_TEXT_BYTES]; /* empty for all */
	int64_t kernel_skip;
	int64_t kernel_count; /* 0: all */
	/* Whose counters are read: one of the two words above, indices between commas, or empty. */
	char counted[SETTING_TEXT_BYTES];
	int64_t counter_period_ns; /* 0 unless it was chosen */
};

enum sampling {
	SAMPLE_NONE,
	SAMPLE_TASK,
	SAMPLE_NODE,
};

struct system_settings {
	enum sampling sampling;
	bool sampling_was_chosen; /* by --sample */
	bool records_switches;
	bool switches_were_chosen; /* otherwise they come with --sample */
	uint32_t sample_stack_bytes;
	int64_t sample_period_ns; /* 0 unless it was chosen */
	int64_t osrt_threshold_ns;
	int64_t osrt_backtrace_ns; /* negative: no backtraces */
};

#define DEFAULT_SYSTEM_SETTINGS                                                                    \
	{                                                                                          \
		.sampling = SAMPLE_TASK, .sample_stack_bytes = 32 * 1024,                          \
		.osrt_threshold_ns = 1000, .osrt_backtrace_ns = 80000                              \
	}

/* Whether the user asked for samples, and does not just get the default's. */
static inline bool samples_are_asked_for(const struct system_settings *settings)
{
	return settings->sampling_was_chosen && settings->sampling != SAMPLE_NONE;
}

/* The default's is no round number, so that it keeps step with no timer of the program's. */
static inline int64_t sample_period_ns(const struct system_settings *settings)
{
	return settings->sample_period_ns ?: settings->sampling_was_chosen ? 1000000 : 10100000;
}

struct settings {
	char choice[CHOICE_MAX_BYTES];	 /* which programs and sources: see common/choice.h */
	char ranks[RANK_LIST_MAX_BYTES]; /* as given to --ranks; empty for all */
	uint32_t named_sources;		 /* those that the user asked for by name */
	uint32_t source_options;
	uint64_t ring_bytes;
	uint64_t max_bytes;   /* 0: no cap */
	int64_t keep_last_ns; /* 0: keep everything */
	int64_t stall_ns;     /* of --save-on-stall; 0 without */
	int64_t delay_ns;
	int64_t duration_ns; /* 0: to the end */
	int32_t kill_signal; /* sent when the duration is over; 0: none */
	bool starts_later;
	bool drop_when_full;
	bool wait_for_all;
	bool leave_logs;
	bool summary;
	bool no_clock_probes;
	enum call_paths call_paths;
	struct capture_settings capture;
	struct domain_filter domains;
	struct gpu_settings gpu;
	struct system_settings system;
};

/* Whether nothing is recorded outside --capture-range. Totals are of the whole run. */
static inline bool waits_for_range(const struct settings *settings)
{
	return settings->capture.trigger != CAPTURE_ALWAYS && !settings->summary;
}

static inline bool keeps_only_totals(const struct settings *settings)
{
	return settings->summary && !settings->keep_last_ns &&
	       settings->capture.trigger == CAPTURE_ALWAYS;
}

/* Whether no events are kept until `trace start`. */
static inline bool waits_for_start(const struct settings *settings)
{
	return settings->starts_later || keeps_only_totals(settings);
}
