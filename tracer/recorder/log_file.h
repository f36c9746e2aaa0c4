/* The recorder's end of a log: appending, surviving a full disk, and the flight recorder. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "report/log/packer.h"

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
	int file;  /* -1 until it is opened */
	int error; /* the latest write's errno, or 0 */
	off_t bytes;
	off_t reserved_bytes;
	off_t synced_bytes;
	struct packer *packer;
	VECTOR(uint64_t) unwritten_facts; /* kept to be tried again */
	int64_t lost_facts;
	struct log_copy copy;
};

void log_file_init(struct log_file *log, const char *path);

/* Creates the file, or goes on after the last whole chunk of an earlier recorder's. */
void log_file_open(struct log_file *log);

/* These add to the task's stream. Threads' records go straight to the packer. */
void log_file_add_record(struct log_file *log, const uint64_t *record);
void log_file_add_fact(struct log_file *log, uint32_t image, uint64_t ticks, struct fact fact);

bool log_file_has_unwritten(const struct log_file *log);

/* Returns false if the threads' records had to be dropped; no more of them may be added then. */
bool log_file_write(struct log_file *log);

/* Starts to make a copy without what ended before the cut, unless one is being made. */
void log_file_start_trim(struct log_file *log, uint64_t cut_ticks);

/* Puts the copy in the log's place if it is ready, or if `wait`. Returns the share that is left. */
double log_file_finish_trim(struct log_file *log, bool wait);

void log_file_close(struct log_file *log);
