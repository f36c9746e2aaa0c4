/* Why a log ends early, for when the log itself can take no more: a symbolic link beside it, whose
 * target is a few numbers. That needs no block on the disk, so a full quota still allows it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The state of the task when a write last failed. */
struct failure_note {
	int error;
	int64_t events; /* that the task has made, kept or not */
	uint64_t ticks;
	int64_t host_ns; /* at those ticks */
};

void failure_note_write(const char *log_path, const struct failure_note *note);

/* All zeros if there is none. */
struct failure_note failure_note_read(const char *log_path);

void failure_note_remove(const char *log_path);
