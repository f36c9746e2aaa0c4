/* The summary as a whole: when events are kept, what becomes of facts, and when the log is written.
 */
#include "report/log/trim.h"
#include "tracer/recorder/summary_state.h"

#define INTERVAL_NS NS_PER_S

enum {
	/* The totals' additions may take this much of the log before a trim adds them up. */
	UNTRIMMED_BYTES = 256 * 1024,
	/* A trim copies the events that are kept, so with many of those it is done less often. */
	KEPT_BYTES_AN_UNTRIMMED_ONE = 4,
};

static bool is_keeping(const struct summary *summary)
{
	const span_set *windows = &summary->windows;

	return windows->count && windows->items[windows->count - 1].end == INT64_MAX;
}

bool summary_keeps(const struct summary *summary, int64_t time)
{
	const span_set *windows = &summary->windows;

	return windows->count && time < windows->items[windows->count - 1].end &&
	       span_set_from(windows, time)->start <= time;
}

/* An inner `trace` may change the settings at any time. */
static bool wants_events(const struct summary *summary)
{
	const struct settings *settings = &summary->session->settings;

	if (!settings->summary)
		return true;
	if (summary->is_stopped)
		return false;
	return settings->capture.trigger == CAPTURE_ALWAYS || summary->range_is_open;
}

static void switch_keeping(struct summary *summary, int64_t time)
{
	span_set *windows = &summary->windows;
	struct span *last = windows->count ? &windows->items[windows->count - 1] : NULL;
	bool is_on = wants_events(summary);

	if (is_on == is_keeping(summary))
		return;
	if (last)
		time = most(time, (is_on ? last->end : last->start) + 1);
	if (last && !is_on)
		last->end = time;
	else
		*vector_push(windows) = (struct span){time, INT64_MAX};
	forget_early_windows(windows);
	summary->was_keeping = true;
	log_queue_add_fact(summary->log, 0, (uint64_t)time, FACT_KEEPING(.is_on = is_on));
}

/* As it will be after an order that is still to come. */
static bool is_stopped(const struct session *session)
{
	uint32_t bits = session->events_paused;

	if (!session->task_settings.summary)
		return keeps_only_totals(&session->settings);
	return !(bits & PAUSED_BY_ORDER) != !(bits & PAUSE_WILL_SWITCH);
}

void summary_follow_settings(struct summary *summary)
{
	struct session *session = summary->session;
	int64_t now = (int64_t)ticks_read(session->use_counter);

	summary->now = now;
	for (uint64_t next;
	     (next = atomic_exchange(&session->range_switches[summary->range_switches], 0));) {
		summary->range_switches = (summary->range_switches + 1) % RANGE_SWITCHES;
		summary->range_is_open = next & 1;
		switch_keeping(summary, summary_time(summary, next >> 1));
	}
	if (summary->is_stopped != is_stopped(session)) {
		summary->is_stopped = !summary->is_stopped;
		switch_keeping(summary, most(summary->settled, (int64_t)session->switch_ticks));
	}
	switch_keeping(summary, now);
}

static void log_progress(struct summary *summary)
{
	log_queue_add_fact(summary->log, 0, (uint64_t)summary->settled,
			   FACT_SUMMARY(.start = (uint64_t)summary->start,
					.interval_ticks = summary->interval_ticks,
					.events = summary->events));
}

struct summary *summary_new(struct session *session, struct log_queue *log, uint64_t start_ticks)
{
	struct summary *summary = allocate(1, sizeof(*summary));

	summary->session = session;
	summary->log = log;
	summary->start = summary->settled = summary->flushed = (int64_t)start_ticks;
	summary->interval_ticks = (int64_t)(INTERVAL_NS / session->ns_per_tick);
	summed_streams_init(summary);
	log_progress(summary);
	summary->now = summary->start;
	summary->is_stopped = session->task_settings.summary
				      ? waits_for_start(&session->task_settings)
				      : is_stopped(session);
	switch_keeping(summary, summary->start);
	if (!is_keeping(summary))
		log_queue_add_fact(log, 0, start_ticks, FACT_KEEPING(.is_on = false));
	summary_follow_settings(summary);
	return summary;
}

static void sum_stack(struct summary *summary, struct total_key key, uint64_t ticks,
		      int64_t period_ns)
{
	struct record_total *total = summary_total(summary, key, 0);

	total->first_seen = total->first_seen ?: ticks;
	total->calls++;
	total->time += period_ns;
}

static void sum_sample(struct summary *summary, const uint64_t *record, bool is_kept)
{
	struct total_key key = {MEASURE_SAMPLES, record_subject(*record), 0, 0, 0, 0, 0};
	struct record_blocked_sample blocked;
	struct record_python_stack python;
	struct record_sample sample;

	if (record_type(*record) == TYPE_SAMPLE && FACT_READ(SAMPLE, record, &sample)) {
		key.name = sample.stack_id;
		sum_stack(summary, key, record[1], sample.period_ns);
		summary_see_stack(summary, record, sample.tid, is_kept);
	} else if (record_type(*record) == TYPE_BLOCKED_SAMPLE &&
		   FACT_READ(BLOCKED_SAMPLE, record, &blocked)) {
		key.measure = MEASURE_BLOCKED_SAMPLES;
		key.name = blocked.stack_id;
		key.tid = blocked.tid;
		sum_stack(summary, key, record[1], blocked.period_ns);
		summary_see_stack(summary, record, blocked.tid, is_kept);
	} else if (record_type(*record) == TYPE_PYTHON_STACK &&
		   FACT_READ(PYTHON_STACK, record, &python)) {
		summary_see_stack(summary, record, python.tid, is_kept);
	}
}

static void sum_stall(struct summary *summary, const uint64_t *record)
{
	struct record_stall stall;

	if (!FACT_READ(STALL, record, &stall))
		return;

	struct total_key key = {MEASURE_STALLS, record_subject(*record), stall.tid, 0, 0, 0, 0};
	struct span span = {summary_time(summary, stall.start), summary_time(summary, record[1])};

	summary_total(summary, key, span.end)->calls++;
	summary_add_span(summary, key, span);
}

/* Calls of the C library that were too short to be events. */
static void sum_tally(struct summary *summary, const uint64_t *record)
{
	const struct summed_stream *stream = summary->stream;
	struct record_osrt_tally tally;
	uint32_t type = TYPE_OSRT_IO;

	if (!FACT_READ(OSRT_TALLY, record, &tally) || !tally.name || !tally.kind)
		return;
	while (type < TYPE_OSRT_WAIT && strcmp(catalog_records[type].kind, tally.kind) != 0)
		type++;

	struct total_key key = {MEASURE_EVENTS,
				record_subject(*record),
				stream && stream->thread.tid == tally.tid ? stream->first_tid
									  : tally.tid,
				summary_name(summary, type, tally.name, NULL),
				RECORD_NULL,
				RECORD_NULL,
				0};
	struct record_total *total = summary_total(summary, key, summary_time(summary, record[1]));
	int64_t ticks = (int64_t)((double)tally.total_ns / summary->session->ns_per_tick);

	total->calls += tally.calls;
	total->time += ticks;
	total_see_length(total, ticks / most(1, tally.calls));
	total_add_bytes(&total->sent_bytes, tally.bytes ?: RECORD_NULL);
}

int64_t *summary_exit_time(struct summary *summary, uint32_t image)
{
	return map_at(&summary->exit_times, &image, sizeof(image));
}

/* Only now, since an exec may fail, and exit handlers may take long. */
static void see_gone_image(struct summary *summary, uint32_t image, int64_t time)
{
	int64_t exit_time = *summary_exit_time(summary, image);

	summary->has_sudden_end |= !exit_time;
	vector_for_each(stream, &summary->streams)
		if ((*stream)->image == image)
			(*stream)->end = exit_time ?: time;
}

static bool see_loop(struct summary *summary, const uint64_t *record)
{
	struct record_fold_seen fold;

	if (!FACT_READ(FOLD_SEEN, record, &fold))
		return false;
	summary_remark(summary, (struct remark){.kind = REMARK_POLLS,
						.event = fold.event,
						.time = summary_time(summary, fold.end),
						.calls = fold.count});
	return summary_has_kept(summary, fold.event);
}

bool summary_take_fact(struct summary *summary, const uint64_t *record)
{
	uint32_t type = record_type(*record);

	if (!(*record & RECORD_TIMED))
		return true;

	bool is_kept = summary_keeps(summary, (int64_t)record[1]);

	switch (type) {
	case TYPE_SAMPLE:
	case TYPE_BLOCKED_SAMPLE:
	case TYPE_PYTHON_STACK:
		sum_sample(summary, record, is_kept);
		return is_kept;
	case TYPE_STALL:
		sum_stall(summary, record);
		return is_kept;
	case TYPE_OSRT_TALLY:
		sum_tally(summary, record);
		return is_kept;
	case TYPE_FOLD_SEEN:
		return see_loop(summary, record);
	case TYPE_IMAGE_END:
		*summary_exit_time(summary, record_subject(*record)) =
			summary_time(summary, record[1]);
		return true;
	case TYPE_IMAGE_GONE:
		see_gone_image(summary, record_subject(*record), summary_time(summary, record[1]));
		return true;
	/* They recur, and mean nothing without events. */
	case TYPE_CUDA_MEMORY:
	case TYPE_CUDA_METRICS:
	case TYPE_MPI_DOUBT:
		return is_kept;
	default:
		return is_kept || !catalog_records[type].is_series;
	}
}

void summary_trim_if_due(struct summary *summary)
{
	uint64_t queued_bytes = log_queue_status(summary->log).queued_bytes;

	*(summary->was_keeping ? &summary->kept_bytes : &summary->untrimmed_bytes) +=
		queued_bytes - summary->queued_bytes;
	summary->queued_bytes = queued_bytes;
	summary->was_keeping = is_keeping(summary);
	if (summary->has_ended ||
	    summary->untrimmed_bytes <
		    UNTRIMMED_BYTES + summary->kept_bytes / KEPT_BYTES_AN_UNTRIMMED_ONE)
		return;
	summary->untrimmed_bytes = 0;
	log_queue_trim(summary->log, TRIM_ONLY_TOTALS);
}

void summary_warn(struct summary *summary, const char *code, const char *message)
{
	log_queue_add_fact(summary->log, 0, (uint64_t)summary->settled,
			   FACT_NOTE(.severity = SEVERITY_WARNING, .source = RECORD_NULL,
				     .lost = RECORD_NULL, .code = code, .message = message));
}

static void warn_once(struct summary *summary, bool *was_told, const char *code,
		      const char *message)
{
	if (!*was_told)
		summary_warn(summary, code, message);
	*was_told = true;
}

void summary_flush(struct summary *summary, bool is_last)
{
	/* With a margin, so that it keeps step with the recorder's heartbeat. */
	if (summary->has_ended ||
	    (!is_last && !summary->must_flush &&
	     summary->settled - summary->flushed < summary->interval_ticks / 20 * 19))
		return;
	summary->must_flush = false;
	summary->has_ended = is_last;
	summary->flushed = summary->settled;
	summary_settle(summary, (uint64_t)summary->settled);
	summary_count_open_events(summary);
	summary_log_totals(summary);
	summary_log_pending(summary, is_last);
	log_progress(summary);
	if (summary->has_given_up)
		warn_once(summary, &summary->has_told_of_giving_up, "too-many-open",
			  "a thread had too many ranges or requests open at once for --summary, so "
			  "the totals lack the ends of its oldest");
	if (summary->session->has_missed_range)
		warn_once(summary, &summary->has_told_of_missed_range, "ranges-too-fast",
			  "the --capture-range opened too often for --summary, so some of its "
			  "windows have only totals; choose a longer range");
}

uint64_t summary_flush_now(struct summary *summary)
{
	summary->must_flush = true;
	summary_flush(summary, false);
	return (uint64_t)summary->settled;
}
