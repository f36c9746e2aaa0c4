/* What the summary's files share. All times are ticks, and all of it is the recorder's main
 * thread's.
 *
 * An event is held from its start to its end, and an MPI request until it completes. The program
 * may have written anything into its ring, so every number from a record is checked, and
 * everything that is held has a limit.
 */
#pragma once

#include "base/spans.h"
#include "common/codes.h"
#include "report/catalog.h"
#include "report/summary/totals.h"
#include "tracer/recorder/summary.h"

enum {
	/* More than a loop of polls has events. */
	RECENT_EVENTS = 8,
	TOTAL_HINTS = 512,
	/* Work that comes late may belong to an earlier one. */
	REMEMBERED_WINDOWS = 4096,
	/* The measures from MEASURE_IN_MPI to MEASURE_GPU_BUSY are indexes below this. */
	BUSY_MEASURES = MEASURE_GPU_BUSY + 1,
};

struct summed_name {
	char *text;
	char *domain;
	uint32_t type;
	enum role role;
	enum measure busy; /* MEASURE_EVENTS if it keeps nothing busy */
};

enum held_state {
	HELD_GONE,
	HELD_OPEN,
	HELD_REQUEST,
};

struct held_event {
	uint64_t serial;
	enum held_state state;
	uint32_t name;
	int64_t tid;
	int64_t start;
	int64_t end;
	int64_t counted_until;	  /* its time up to here is in the totals */
	int32_t requests;	  /* that it started, and that are not complete */
	bool was_received;	  /* its message has been counted */
	uint64_t pending_serial;  /* summary_pending.c's */
	VECTOR(uint64_t) records; /* its own, and then its details and rows */
};

/* An event that has just ended, and may yet turn out to begin a loop of polls. */
struct recent_event {
	uint64_t serial;
	uint32_t name;
	int64_t start;
	int64_t end;
	int64_t counted_until;
	int64_t calls;
};

struct summed_text {
	uint64_t *record;
	bool is_logged;
	/* What the latest event with this text was summed under, and what decided that. */
	uint32_t name;
	uint32_t type;
	uint64_t domain_definition;
	uint64_t definition;
};

struct summed_stream {
	uint32_t number;
	uint32_t image;
	uint64_t serial;
	uint64_t logged_serial;	     /* `serial` at the latest record that was logged */
	struct record_thread thread; /* owns its name */
	uint64_t thread_ticks;
	/* Threads that take turns in a stream share their totals, so that these stay few. */
	int64_t first_tid;
	bool has_lost_parts;
	bool has_unlogged_texts;
	bool thread_is_logged;
	bool is_closed;
	int64_t end; /* of its process; 0 until that is known */

	VECTOR(struct summed_text) texts; /* by id; the first is for none */
	VECTOR(struct held_event) held;	  /* by serial */
	size_t gone_count;
	span_set kept_serials;			   /* of the events that were logged lately */
	struct recent_event recent[RECENT_EVENTS]; /* by serial */
	struct {
		uint64_t serial; /* of the outermost open call, or 0 */
		int64_t start;
		span_set spans; /* since the last summary_settle(), in any order */
	} busy[BUSY_MEASURES];
};

/* What one thread says of an event that another began, and that may not have been read yet. */
struct remark {
	enum {
		REMARK_END,
		REMARK_POLLS,
		REMARK_RECEIVED,
		REMARK_CANCELLED,
		REMARK_COMPLETED,
	} kind;
	event_ref event;
	int64_t time;
	union {
		int64_t calls;
		struct {
			int64_t comm;
			int64_t peer;
			int64_t bytes;
		};
		struct {
			int64_t part;
			bool has_failed;
		};
	};
};

/* The latest part of the time in which a task was busy in one way. */
struct cover {
	span_set spans;
	int64_t forgotten_until;
};

struct summary {
	struct session *session;
	struct log_queue *log;
	int64_t start;
	int64_t interval_ticks;
	int64_t now; /* as of the latest look at the settings */
	int64_t settled;
	int64_t flushed;
	int64_t events;

	/* summary.c's */
	span_set windows; /* in which events are kept; the last may have no end */
	bool is_stopped;  /* as before `trace start` */
	bool range_is_open;
	uint32_t range_switches;
	uint64_t queued_bytes;
	uint64_t untrimmed_bytes; /* of totals */
	uint64_t kept_bytes;
	bool was_keeping;      /* at any time since summary_trim_if_due() */
	struct map exit_times; /* by image */
	bool must_flush;
	bool has_ended;
	bool has_told_of_giving_up;
	bool has_told_of_missed_range;

	/* summary_events.c's */
	VECTOR(struct summed_stream *) streams; /* those with anything to tell */
	VECTOR(struct summed_stream *) by_number;
	struct summed_stream *stream; /* in hand */
	VECTOR(struct remark) early_remarks;
	uint64_t definitions;
	bool has_given_up;
	struct {
		uint8_t domain; /* the word that has it, or 0 */
		uint8_t bytes;
		uint8_t launch;
	} fields[RECORD_TYPES];

	/* summary_sums.c's */
	VECTOR(struct summed_name) names; /* by number */
	struct map name_numbers;
	struct map names_by_source;
	struct totals totals; /* since the last flush */
	uint32_t hints[TOTAL_HINTS];
	int64_t interval;
	struct span interval_span;
	struct cover covers[BUSY_MEASURES];

	/* summary_pending.c's */
	uint32_t pending_stream;
	uint64_t pending_hash;
	bool has_sudden_end; /* of any process */
	struct map sighting_numbers;
	VECTOR(struct sighting { uint64_t record[RECORD_MAX_FIELDS]; }) sightings;
};

static inline struct total_key key_of(const struct summed_stream *stream, uint32_t name)
{
	return (struct total_key){MEASURE_EVENTS,
				  stream->image,
				  stream->first_tid,
				  name,
				  RECORD_NULL,
				  RECORD_NULL,
				  0};
}

/* A record's time, made sane. */
static inline int64_t summary_time(const struct summary *summary, uint64_t ticks)
{
	return most(summary->start, least((int64_t)ticks, summary->now + summary->interval_ticks));
}

#define for_each_held_record(record, held)                                                         \
	for (const uint64_t *(record) = (held)->records.items;                                     \
	     (record) < (held)->records.items + (held)->records.count;                             \
	     (record) += record_words(*(record)))

/* Keeps a set that only grows at its end from growing for ever. */
static inline void forget_early_windows(span_set *set)
{
	if (set->count < 2 * (size_t)REMEMBERED_WINDOWS)
		return;
	memcpy(set->items, set->items + set->count - REMEMBERED_WINDOWS,
	       REMEMBERED_WINDOWS * sizeof(*set->items));
	set->count = REMEMBERED_WINDOWS;
}

static inline void note_kept_event(struct summed_stream *stream, uint64_t serial)
{
	span_set_append(&stream->kept_serials, (struct span){(int64_t)serial, (int64_t)serial + 1});
	forget_early_windows(&stream->kept_serials);
}

/* A field of an event's record, of a detail or of a row; NULL if it is too short. */
static inline int64_t record_field(const uint64_t *record, uint32_t place)
{
	uint32_t word = record_lead_words(*record) + place;

	return word < record_words(*record) ? (int64_t)record[word] : RECORD_NULL;
}

static inline struct summed_text *text_at(const struct summed_stream *stream, uint64_t id)
{
	return &stream->texts.items[id < stream->texts.count ? id : 0];
}

/* summary.c */
/* When the process said that it ends; 0 if it has not. */
int64_t *summary_exit_time(struct summary *summary, uint32_t image);
/* Learns of the windows that have opened or closed by now. */
void summary_follow_settings(struct summary *summary);
void summary_warn(struct summary *summary, const char *code, const char *message);

/* summary_events.c */
bool summary_has_kept(const struct summary *summary, event_ref event);
void summed_streams_init(struct summary *summary);
struct summed_stream *summed_stream(const struct summary *summary, uint32_t number);
struct held_event *held_event(const struct summed_stream *stream, uint64_t serial);
void held_event_release(struct summed_stream *stream, struct held_event *held);
void summary_remark(struct summary *summary, struct remark remark);
/* Adds the time that the open events have lasted until the last summary_settle(). */
void summary_count_open_events(struct summary *summary);

/* summary_texts.c */
const char *summed_text(const struct summed_stream *stream, uint64_t id);
void summary_define_text(struct summary *summary, uint64_t header, const uint64_t *record);
/* Returns true for a stream's first thread, which is logged so that the report has its name. */
bool summary_take_thread(struct summed_stream *stream, const uint64_t *record);
void summary_log_texts_and_thread(struct summary *summary, uint64_t serial);

/* summary_sums.c */
uint32_t summary_name(struct summary *summary, uint32_t type, const char *text, const char *domain);
/* The total in the interval that has `time`. The pointer is good until the next call. */
struct record_total *summary_total(struct summary *summary, struct total_key key, int64_t time);
/* Adds the span's time to the intervals that it lies in. */
void summary_add_span(struct summary *summary, struct total_key key, struct span span);
/* Adds what is new in the stream's busy spans, and empties them. */
void summary_add_busy(struct summary *summary, struct summed_stream *stream, enum measure measure);
void summary_forget_busy(struct summary *summary);
void summary_log_totals(struct summary *summary);

/* summary_mpi.c */
/* Gives `key` the communicator and peer that the call was made with, if it has any. */
void summary_find_peer(const struct held_event *call, struct total_key *key);
/* Counts the data of a call that has ended, and gives `key` the call's peer. */
void summary_count_mpi(struct summary *summary, struct summed_stream *stream,
		       struct held_event *call, struct total_key *key);
void summary_remark_on_request(struct summary *summary, struct summed_stream *stream,
			       struct held_event *request, const struct remark *remark);

/* summary_nccl.c */
/* The same for an nccl_operation. */
void summary_count_nccl(struct summary *summary, const struct held_event *call,
			struct total_key *key);

/* summary_pending.c */
/* Remembers a sample of any kind as its thread's latest. */
void summary_see_stack(struct summary *summary, const uint64_t *record, int64_t tid, bool is_kept);
void summary_log_pending(struct summary *summary, bool is_last);
/* If a window opened by `time` during the MPI call of the stream in hand, logs the call as if it
 * had begun then. Nothing may have been logged for the stream since the call began. */
void summary_catch_up(struct summary *summary, int64_t time);
