/* What the files that convert one log share. */
#pragma once

#include "base/map.h"
#include "report/convert/log_summary.h"
#include "report/store/loader.h"
#include "report/summary/totals.h"

struct thread {
	uint32_t image;
	int64_t tid;
	char *name;
};

/* What events have in common: a row of `_names`. */
struct event_name {
	const struct record_kind *kind;
	const char *name;
	const char *domain;
	int64_t category;
	int64_t color;
};

/* What is worked out once for a type of record. Each mask has a bit for each field. */
struct record_plan {
	const struct record_kind *kind; /* NULL until the type is first met */
	struct row_batch *batch;	/* NULL if the type has no table */
	uint64_t labels;		/* are stored with the name */
	uint64_t translated;		/* mean something else in the log than in the report */
};

/* What the log has of --summary. */
struct summed {
	uint64_t end_ticks; /* 0 without totals */
	struct record_summary progress;
	struct totals totals;
	struct map name_ids; /* by the number of a summed_name */
	double ns_per_tick;
	int64_t unowned_samples;
};

struct conversion {
	sqlite3 *db;
	struct log_reader *log;
	struct log_summary summary;
	int64_t step;
	struct loader *loader;
	struct record_plan plans[RECORD_TYPES];
	struct row_batch late_ends; /* of events whose rows were already written */
	bool has_late_ends;
	int64_t *id_bases; /* by stream: an event's id is this plus its serial number */
	int64_t last_id;
	struct pending_call *pending_calls; /* by stream */
	bool failed;			    /* fail() has the cause */

	struct summed summed;
	struct map name_ids;
	int64_t name_count;
	struct map thread_ids;
	VECTOR(struct thread) threads; /* a thread's id is its index plus 1 */
	struct map first_images;       /* by pid */
	uint32_t *next_images;	       /* by image: the next with the same pid, or 0 */

	int64_t events;
	int64_t unowned_samples;
	int64_t unknown_records;
	int64_t cut_texts;
	int64_t last_event_ns;
};

static inline int64_t conversion_ns(struct conversion *conversion, uint64_t ticks)
{
	return timebase_ns(&conversion->summary.timebase, ticks);
}

/* convert.c */
struct row_batch *conversion_batch(struct conversion *conversion, const struct table *table);
/* The id of an event of any stream, or RECORD_NULL if it is not in the log. */
int64_t conversion_event_id(const struct conversion *conversion, event_ref event);
/* A cell with a copy that is valid UTF-8. */
union cell text_cell(const char *bytes);

/* names.c */
int64_t name_id(struct conversion *conversion, const struct event_name *name);

/* events.c */
void convert_stream(struct conversion *conversion, uint32_t stream);

/* late_ends.c. `count` is 0 for an ordinary end, which does not replace an earlier one. */
void late_end_add(struct conversion *conversion, int64_t event_id, int64_t end_ns, int64_t count);
/* Once the rows are loaded, moves the ends that reached the log apart from their events. */
int apply_late_ends(struct conversion *conversion);

/* processes.c. A tid of 0 stands for a thread that is not known. */
int64_t thread_id(struct conversion *conversion, uint32_t image, int64_t tid, const char *name);
/* The image that ran under a pid at a time, or 0 if none was traced. */
uint32_t image_of_pid(struct conversion *conversion, int64_t pid, uint64_t ticks);
void add_processes(struct conversion *conversion);

/* pending.c. Calls of the C library that never returned, which the task's stream tells of. */
void pending_call_read(struct conversion *conversion, const uint64_t *record);
/* `latest_ns` is the start of the stream's last event. */
void pending_call_check(struct conversion *conversion, uint32_t stream, uint32_t image,
			int64_t latest_ns);
/* After all streams, since these events get the last ids. */
void pending_calls_add(struct conversion *conversion);
void pending_calls_free(struct conversion *conversion);

/* summed.c */
void summed_read(struct conversion *conversion, const uint64_t *record);
/* After all streams. */
void summed_add(struct conversion *conversion);
void summed_free(struct summed *summed);

/* diagnose.c */
int add_notes(struct conversion *conversion);
int add_diagnostics(struct conversion *conversion);
int add_missing_kernels(struct conversion *conversion, struct diagnostic diagnostic);
