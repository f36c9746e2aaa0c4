#include "tracer/recorder/stalls.h"

#include <stdio.h>
#include <sys/param.h>

#include "report/catalog.h"
#include "tracer/recorder/state.h"

/* For the news of a stall to reach every host. */
#define NEWS_NS NS_PER_S
/* So that no rounding parts a window from the one before it. */
#define OVERLAP_NS (10 * NS_PER_US)

enum {
	MOST_SAVED_WINDOWS = 10,
};

enum watched {
	WATCHED_UNKNOWN,
	WATCHED_NEVER,
	WATCHED_AS_CALL,
	WATCHED_AS_RANGE,
};

int64_t stalls_window_ns(const struct recorder *recorder)
{
	const struct settings *settings = &recorder->session->settings;

	return settings->keep_last_ns + (settings->stall_ns ? settings->stall_ns + NEWS_NS : 0);
}

static int64_t room_ns(const struct recorder *recorder)
{
	return MOST_SAVED_WINDOWS * stalls_window_ns(recorder) - recorder->stalls.saved_ns;
}

static void note_stall(struct recorder *recorder, const char *what, double ns)
{
	struct stalls *stalls = &recorder->stalls;

	if (host_ns() < stalls->next_note_ns)
		return;
	if (room_ns(recorder) <= 0) {
		recorder_note(recorder, SEVERITY_WARNING, RECORD_NULL, "stall-not-saved",
			      "--save-on-stall has saved all that it may, and let later stalls go; "
			      "give it a longer time");
		stalls->next_note_ns = INT64_MAX;
		return;
	}

	AUTO_FREE char *message = format_text(
		"--save-on-stall saved the window, because %s lasted %.3f s", what, ns / NS_PER_S);

	recorder_note(recorder, SEVERITY_INFO, RECORD_NULL, "stall-saved", message);
	stalls->next_note_ns = host_ns() + recorder->session->settings.keep_last_ns;
}

/* Under --summary the calls keep coming while there are no events to save. */
static bool has_events(const struct summary *summary, uint64_t since, uint64_t until, bool is_call)
{
	return !summary || summary_keeps(summary, (int64_t)until) ||
	       (is_call && summary_keeps(summary, (int64_t)since));
}

static double length_ns(const struct recorder *recorder, uint64_t since, uint64_t until)
{
	return (double)(int64_t)(until - since) * recorder->session->ns_per_tick;
}

static bool is_too_long(const struct recorder *recorder, uint64_t since, uint64_t until)
{
	return since &&
	       length_ns(recorder, since, until) > (double)recorder->session->settings.stall_ns;
}

/* Reports the time from `since` to `until` if it is too long, and returns whether it was. */
static bool judge(struct recorder *recorder, uint64_t since, uint64_t until, bool is_call,
		  bool has_ended)
{
	if (!is_too_long(recorder, since, until) || since < recorder->session->opened_ticks ||
	    !has_events(recorder->log.summary, since, until, is_call))
		return false;
	/* The news may come back only after this task has ended. */
	recorder->stalls.must_save = true;
	if (room_ns(recorder) > 0)
		dispatcher_report_stall(recorder->orders.dispatcher);
	if (has_ended)
		note_stall(recorder, is_call ? "a call" : "a gap between calls",
			   length_ns(recorder, since, until));
	return true;
}

static enum watched how_watched(uint32_t type)
{
	static uint8_t known[RECORD_TYPES];
	const struct record_kind *kind = &catalog_records[type];

	if (known[type])
		return known[type];

	enum role role = role_of(kind->source, kind->kind, NULL);
	enum role_family family = role_family(role);

	known[type] = kind->form != FORM_BEGIN					   ? WATCHED_NEVER
		      : family == FAMILY_COMMUNICATION || role_is_for_device(role) ? WATCHED_AS_CALL
		      : role_is_range(role) ? WATCHED_AS_RANGE
					    : WATCHED_NEVER;
	return known[type];
}

static void add_gap(struct recorder *recorder, uint64_t since, uint64_t until)
{
	if (is_too_long(recorder, since, until))
		*vector_push(&recorder->stalls.gaps) = (struct gap){since, until};
}

/* Streams are read one after another, so a call may turn up in what looked like a gap. */
static void split_gap(struct recorder *recorder, uint64_t ticks, bool ends_gap)
{
	struct stalls *stalls = &recorder->stalls;

	vector_for_each(each, &stalls->gaps) {
		struct gap gap = *each;

		if (ticks <= gap.since || ticks >= gap.until)
			continue;
		*each = stalls->gaps.items[--stalls->gaps.count];
		if (ends_gap)
			add_gap(recorder, gap.since, ticks);
		add_gap(recorder, ticks, gap.until);
		return;
	}
}

static void saw_call(struct recorder *recorder, struct call_watch *watch, uint64_t ticks,
		     bool ends_gap)
{
	struct stalls *stalls = &recorder->stalls;

	split_gap(recorder, ticks, ends_gap);
	if (ends_gap)
		add_gap(recorder, stalls->last_ticks, ticks);
	stalls->last_ticks = MAX(stalls->last_ticks, ticks);
	stalls->gap_is_reported = watch->is_reported = false;
	watch->ticks = ticks;
}

static void begin_call(struct recorder *recorder, struct call_watch *watch, uint64_t serial,
		       const uint64_t *record)
{
	const struct record_kind *kind = &catalog_records[record_type(*record)];
	struct stalls *stalls = &recorder->stalls;
	enum role role = record_subject(*record) == watch->text_id
				 ? role_of(kind->source, kind->kind, watch->text)
				 : ROLE_OTHER;

	if (role != ROLE_INIT && watch->is_in_call)
		judge(recorder, watch->ticks, record[1], true, true);
	saw_call(recorder, watch, record[1], role != ROLE_INIT && !watch->is_in_call);
	watch->text_id = 0;
	watch->serial = role == ROLE_FINALIZE ? 0 : serial;
	watch->is_in_call = true;
	/* These are slow in every run. */
	if (role == ROLE_INIT || role == ROLE_FINALIZE)
		watch->ticks = stalls->last_ticks = 0;
}

static void take_record(struct recorder *recorder, struct call_watch *watch, uint64_t serial,
			uint64_t header, const uint64_t *record)
{
	struct stalls *stalls = &recorder->stalls;
	uint32_t type = record_type(header);
	uint32_t words = record_words(header);

	if (words < 2)
		return;
	if (header & RECORD_OPENS) {
		enum watched how = how_watched(type);

		stalls->has_calls |= how == WATCHED_AS_CALL;
		if (how == (stalls->has_calls ? WATCHED_AS_CALL : WATCHED_AS_RANGE))
			begin_call(recorder, watch, serial, record);
	} else if (type == TYPE_END || type == TYPE_FOLD) {
		if (serial - record_subject(header) != watch->serial)
			return;
		judge(recorder, watch->ticks, record[1], true, true);
		saw_call(recorder, watch, record[1], false);
		watch->is_in_call = false;
	} else if (type == TYPE_TEXT) {
		watch->text_id = record_subject(header);
		snprintf(watch->text, sizeof(watch->text), "%.*s",
			 (int)((words - 2) * sizeof(*record)), (const char *)(record + 2));
	} else if (type == TYPE_THREAD) {
		watch->serial = watch->ticks = watch->is_in_call = 0;
	} else if (type == TYPE_PAUSE) {
		watch->serial = watch->ticks = stalls->last_ticks = 0;
	}
}

void stalls_scan(struct recorder *recorder, struct stream *stream, uint64_t head)
{
	uint64_t serial = stream->serial;

	if (head - stream->tail > stream->buffer.mask + 1)
		return;
	for (uint64_t position = stream->tail; position != head;) {
		const uint64_t *record = stream->buffer.words + (position & stream->buffer.mask);
		uint64_t header = *(const volatile uint64_t *)record;

		if (!record_is_sound(header, head - position))
			return;
		serial += !!(header & RECORD_OPENS);
		take_record(recorder, &stream->watch, serial, header, record);
		position += record_words(header);
	}
}

void stalls_judge_gaps(struct recorder *recorder, uint64_t ticks)
{
	struct stalls *stalls = &recorder->stalls;
	size_t left = 0;

	vector_for_each(gap, &stalls->gaps)
		if (gap->until > ticks)
			stalls->gaps.items[left++] = *gap;
		else
			judge(recorder, gap->since, gap->until, false, true);
	stalls->gaps.count = left;
}

static void look_for_stalls_under_way(struct recorder *recorder, uint64_t ticks)
{
	const struct session *session = recorder->session;
	struct stalls *stalls = &recorder->stalls;

	if (session_pause_causes(session) ||
	    (session->settings.capture.trigger != CAPTURE_ALWAYS && session->open_ranges <= 0))
		stalls->last_ticks = 0;
	vector_for_each(stream, &recorder->streams) {
		struct call_watch *watch = &stream->watch;

		if (watch->is_in_call && !watch->is_reported && !stream->is_ending &&
		    !stream->is_corrupt)
			watch->is_reported = judge(recorder, watch->ticks, ticks, true, false);
	}
	if (!stalls->gap_is_reported)
		stalls->gap_is_reported = judge(recorder, stalls->last_ticks, ticks, false, false);
}

static void save_window_if_due(struct recorder *recorder, int64_t end_ns)
{
	struct stalls *stalls = &recorder->stalls;
	bool is_due = stalls->must_save && room_ns(recorder) > 0;

	stalls->must_save = false;
	if (!is_due)
		return;

	int64_t start_ns = MAX(end_ns - stalls_window_ns(recorder),
			       MAX(stalls->kept_since_ns, recorder->recording->start.host_ns));

	stalls->saved_ns += end_ns - start_ns;
	stalls->kept_since_ns = end_ns;
	stalls->saved_ticks = ticks_read(recorder->session->use_counter);
	log_queue_add_fact(&recorder->log, 0, stalls->saved_ticks,
			   FACT_SAVED(.start = recorder_ticks_at(recorder, start_ns - OVERLAP_NS),
				      .end = recorder_ticks_at(recorder, end_ns)));
}

void stalls_end_period(struct recorder *recorder, int64_t drained_ns)
{
	if (!recorder->session->settings.stall_ns)
		return;

	uint64_t ticks = recorder_ticks_at(recorder, drained_ns);

	stalls_judge_gaps(recorder, ticks);
	/* Calls that are discarded are not seen. */
	if (!recorder->discarding_since_ns)
		look_for_stalls_under_way(recorder, ticks);
	save_window_if_due(recorder, drained_ns);
}

void stalls_finish(struct recorder *recorder, int64_t ended_ns)
{
	if (!recorder->session->settings.stall_ns)
		return;
	save_window_if_due(recorder, ended_ns);
	/* The last trim learns of the window from the log. */
	recorder_write(recorder);
}
