/* The recorder's end of a log. It packs records into a queue in memory, and a thread of its own
 * writes that, so that draining goes on while the file system is slow or failing. Whatever else the
 * recorder needs of the output's folder while the program runs goes through that thread too.
 *
 * What could not be written stays queued, and is tried again until the task ends. Before
 * log_queue_start() and after log_queue_stop(), the caller's thread does the work at once.
 */
#pragma once

#include <pthread.h>

#include "report/log/failure_note.h"
#include "report/log/packer.h"
#include "tracer/recorder/log_file.h"

/* Whole chunks. Not a VECTOR, whose unused room would take memory. */
struct batch {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
	uint64_t ticks; /* when the last of them was queued */
};

struct log_status {
	uint64_t queued_bytes; /* these two count from the start */
	uint64_t written_bytes;
	uint64_t written_ticks; /* what was queued up to then is in the file */
	int error;		/* of the latest try, or 0 */
	int last_error;		/* of the latest that failed */
	int64_t failures;
	int64_t failing_since_ns;
};

/* What the recorder has asked for, besides writing. */
struct log_requests {
	text_list empty_files;
	uint64_t trim_ticks;
	bool disk_room;
};

struct log_queue {
	/* The recorder's own. */
	struct packer *packer;
	struct summary *summary; /* NULL without --summary */
	VECTOR(uint64_t) facts;	 /* not yet packed */
	int64_t lost_facts;
	bool is_open;
	bool has_thread;
	pthread_t thread;

	/* Under the lock. */
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	struct batch waiting;
	struct log_requests requests;
	struct log_status status;
	struct failure_note progress;
	double trimmed_share;
	int64_t disk_room;
	bool disk_room_is_new;
	bool must_stop;

	/* The thread's own. */
	struct log_file file;
	struct batch taken;
};

void log_queue_init(struct log_queue *log, const char *path, uint64_t start_ticks);
void log_queue_start(struct log_queue *log);
void log_queue_stop(struct log_queue *log);

/* These add to the task's stream. Threads' records go straight to the packer. */
void log_queue_add_record(struct log_queue *log, const uint64_t *record);
void log_queue_add_fact(struct log_queue *log, uint32_t image, uint64_t ticks, struct fact fact);

/* Whether records were added since the last log_queue_submit(). */
bool log_queue_has_news(const struct log_queue *log);

/* Queues all that was added. The first call makes the file. */
void log_queue_submit(struct log_queue *log, uint64_t ticks);

struct log_status log_queue_status(struct log_queue *log);

/* Then no threads' records should be added for now. */
bool log_queue_is_full(struct log_queue *log);

/* What to leave beside the log if a write fails; `error` is filled in. */
void log_queue_set_progress(struct log_queue *log, struct failure_note progress);

/* Takes over `path`. */
void log_queue_create_empty_file(struct log_queue *log, char *path);

/* Asks for log_file_start_trim(). */
void log_queue_trim(struct log_queue *log, uint64_t cut_ticks);

/* The share of the log that trims have left since the last call. */
double log_queue_take_trimmed_share(struct log_queue *log);

/* Asks for a reading of disk_room(). The second returns false until a new one is there. */
void log_queue_measure_disk(struct log_queue *log);
bool log_queue_take_disk_room(struct log_queue *log, int64_t *room);

/* The rest is for after log_queue_stop(). */

/* Gives an error that may be a passing one a few more tries. Returns whether all is written. */
bool log_queue_flush(struct log_queue *log);

/* Gives up the threads' queued records, so that the facts fit in the file's spare room. */
void log_queue_keep_only_facts(struct log_queue *log);

/* Returns 0, or the errno for which the file may be incomplete. */
int log_queue_close(struct log_queue *log);
