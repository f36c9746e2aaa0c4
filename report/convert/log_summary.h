/* What a log's own stream tells of its task: processes, clocks, notes and losses. Ticks of 0 mean
 * that the thing did not happen. */
#pragma once

#include "common/codes.h"
#include "records.h"
#include "report/convert/timebase.h"
#include "report/log/failure_note.h"
#include "report/log/reader.h"

struct image {
	bool exists;
	struct record_image_start start; /* owns its texts */
	struct record_rank world;	 /* size 0: no MPI */
	enum image_end end;
	uint64_t end_ticks;
	uint64_t gone_ticks;
	int64_t exit_status; /* RECORD_NULL if none was seen */
	int64_t signal;	     /* the same */
};

struct pid_key {
	int64_t pid;
	int64_t pid_namespace;
};

struct log_note {
	uint32_t image;
	uint64_t ticks;
	struct record_note note;	 /* owns its texts */
	struct pid_key untraced_process; /* of a note that a program ran untraced, if known */
};

struct log_summary {
	struct record_task task; /* owns its texts */
	struct record_clock_pair origin;
	struct timebase timebase;
	VECTOR(struct image) images; /* by number */
	VECTOR(struct log_note) notes;
	VECTOR(struct record_pid_alias) aliases;
	VECTOR(struct record_stream_total) totals; /* by stream */
	VECTOR(struct record_fold_seen) folds;	   /* by stream */
	struct record_task_total task_total;
	uint64_t stop_ticks[STOP_REASONS];
	int write_error;
	int64_t made_events; /* from a failure note; otherwise 0 */
	int64_t trimmed_events;
	uint64_t trim_ticks;
	uint64_t last_ticks;
	bool has_launched;
	bool is_complete;
};

/* Fails if the log lacks its opening facts. The summary must be freed either way. */
int log_summary_read(struct log_summary *summary, struct log_reader *log);
void log_summary_free(struct log_summary *summary);

/* Adds what the note beside the log tells of the time after the log's end. */
void log_summary_add_failure(struct log_summary *summary, const struct failure_note *note);

/* The image of this number, made if its start was lost. NULL for 0, or a number past belief. */
struct image *log_summary_image(struct log_summary *summary, uint32_t number);

/* When capture first stopped, or 0. */
uint64_t log_summary_stop_ticks(const struct log_summary *summary);

/* The image's rank, or with NULL the task's: in MPI_COMM_WORLD, else by the launcher. */
int64_t log_summary_rank(const struct log_summary *summary, const struct image *image);
