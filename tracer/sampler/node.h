/* Watches the whole node, on a thread of its own. Of a run's tasks on a node, one does at a time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The time that a reading covers, and whether it is written. */
struct interval {
	uint64_t start; /* in ticks; 0 for the first reading, which has nothing to compare with */
	uint64_t end;
	int64_t end_ns;
	bool is_kept;
};

void node_start(const char *run_folder);
void node_finish(void);

/* counters.c */
void counters_read(const struct interval *interval);

/* core_use.c */
void core_use_start(void);
/* Returns whether the descriptor `stop` became readable first. */
bool core_use_wait(int stop, int64_t until_ns);
void core_use_read(const struct interval *interval);
void core_use_finish(void);
