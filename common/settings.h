/* How a task is recorded. Plain data: it lives in the session, and reaches the tasks of a
 * launch through a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	CHOICE_MAX_BYTES = 2048,
	RANK_LIST_MAX_BYTES = 4096,
};

/* Switches that a source reads with trace_core_has_option(). */
enum source_option {
	OPTION_MPI_KEEP_POLLS = 1 << 0,
	OPTION_MPI_CALL_SITES = 1 << 1,
};

struct settings {
	char choice[CHOICE_MAX_BYTES];	 /* which programs and sources: see common/choice.h */
	char ranks[RANK_LIST_MAX_BYTES]; /* as given to --ranks; empty for all */
	uint32_t named_sources;		 /* those that the user asked for by name */
	uint32_t source_options;
	uint64_t ring_bytes;
	uint64_t max_bytes;   /* 0: no cap */
	int64_t keep_last_ns; /* 0: keep everything */
	int64_t delay_ns;
	int64_t duration_ns; /* 0: to the end */
	int32_t kill_signal; /* sent when the duration is over; 0: none */
	bool drop_when_full;
	bool wait_for_all;
	bool leave_logs;
	bool no_clock_probes;
};
