/* A log's file: appending, and the flight recorder's trims. Any of this may wait for the disk. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A trimmed copy of the log, which a thread makes while recording goes on. */
struct log_copy {
	pthread_t thread;
	bool is_running;
	atomic_bool is_done;
	const char *path;
	int file;
	off_t source_bytes;
	off_t bytes;
	uint64_t cut_ticks;
};

struct log_file {
	const char *path;
	int file; /* -1 until it is opened */
	off_t bytes;
	off_t reserved_bytes;
	off_t synced_bytes;
	bool is_local;
	bool is_torn;	    /* a failed write may have left something past `bytes` */
	bool may_use_spare; /* the room that is reserved past the end */
	struct log_copy copy;
};

void log_file_init(struct log_file *log, const char *path);

/* Creates the file, or goes on after the last whole chunk of an earlier recorder's. This and the
 * others that return false set errno. */
bool log_file_open(struct log_file *log);

/* Opens the file if need be. After a failure the same chunks, or others, may be appended. */
bool log_file_append(struct log_file *log, const uint8_t *chunks, size_t size);

/* Starts to make a copy without what ended before the cut, unless one is being made. */
void log_file_start_trim(struct log_file *log, uint64_t cut_ticks);

/* Puts the copy in the log's place if it is ready, or if `wait`. Returns the share of the events
 * that is left. */
double log_file_finish_trim(struct log_file *log, bool wait);

bool log_file_close(struct log_file *log);
