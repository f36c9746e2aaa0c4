/* What the recorder's files share. One thread uses all of it, but for a part of the log. */
#pragma once

#include "base/map.h"
#include "common/codes.h"
#include "common/ring.h"
#include "tracer/recorder/budget.h"
#include "tracer/recorder/log_queue.h"
#include "tracer/recorder/namer_link.h"
#include "tracer/recorder/orders.h"
#include "tracer/recorder/recorder.h"
#include "tracer/recorder/stalls.h"
#include "tracer/recorder/summary.h"

/* The recorder's own copy of what it must not take from memory that the program can write. */
struct stream {
	struct ring *ring;
	struct ring_buffer buffer;
	bool has_tallies;
	uint32_t number;
	uint32_t image;
	uint64_t tail;
	uint64_t serial;
	bool is_corrupt;
	bool is_ending;		  /* its process is gone */
	uint64_t closes_at_bytes; /* once so much of the log is written; 0 until it has ended */
	struct record_stream_total reported_total;
	struct record_fold_seen reported_fold;
	uint64_t reported_pending_start;
	struct call_watch watch;
};

struct live_image {
	uint32_t number;
	pid_t pid;
	uint64_t start_ticks;
	uint64_t binding_hash;	    /* of the latest in the log */
	uint64_t seen_binding_hash; /* of the latest that was seen, and since when */
	uint64_t seen_binding_ticks;
	int64_t seen_binding_ns;
	int64_t resident_pages;
	/* Kept open for the first few images, as opening costs more than asking; else -1. */
	int process_handle;
	int schedstat_file;
	struct core_times {
		uint64_t ticks; /* when they were read; 0 for never */
		int64_t host_ns;
		int64_t cpu_ns;
		int64_t waited_ns;
	} core_times;
};

struct recorder {
	const struct recording *recording;
	struct session *session;
	struct log_queue log;
	struct budget budget;
	VECTOR(struct stream) streams;
	VECTOR(struct live_image) images; /* those in our pid namespace, which we can watch */
	struct map seen_names;
	struct record_task_total reported_total;
	struct clock_probes *probes;
	struct namer_link namer;
	struct orders orders;
	struct stalls stalls;

	bool log_is_wanted;
	bool has_image;
	bool refused_summary;
	int launches;
	int64_t closed_events;	     /* made by the streams that are gone */
	int64_t discarding_since_ns; /* 0 while threads' records are kept */
};

static inline void recorder_add(struct recorder *recorder, uint32_t image, struct fact fact)
{
	log_queue_add_fact(&recorder->log, image, ticks_read(recorder->session->use_counter), fact);
}

static inline void recorder_note(struct recorder *recorder, enum severity severity, int64_t source,
				 const char *code, const char *message)
{
	recorder_add(recorder, 0,
		     FACT_NOTE(.severity = severity, .source = source, .lost = RECORD_NULL,
			       .code = code, .message = message));
}

/* recorder.c */
uint64_t recorder_ticks_at(const struct recorder *recorder, int64_t at_ns);
void recorder_write(struct recorder *recorder);
void recorder_discard_from_now(struct recorder *recorder, enum stop_reason reason);

/* mailbox.c */
void read_mailbox(struct recorder *recorder);
void notice_gone_images(struct recorder *recorder);

/* tallies.c */
void tallies_report(struct recorder *recorder, struct stream *stream);

/* vitals.c */
/* Returns -1 on failure. */
int open_schedstat(pid_t pid);
void add_first_binding(struct recorder *recorder, struct live_image *image,
		       const struct record_image_start *start);
void add_vitals(struct recorder *recorder, struct live_image *image);

/* stream.c */
void stream_open(struct recorder *recorder, uint32_t number);
bool stream_is_filling(const struct stream *stream);
void stream_drain(struct recorder *recorder, struct stream *stream);
/* Adds the facts about a stream that its records do not give. */
void stream_report(struct recorder *recorder, struct stream *stream);
int64_t stream_made_events(const struct stream *stream);
void stream_close(const struct recorder *recorder, struct stream *stream);
