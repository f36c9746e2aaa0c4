/* What is going on, for `trace status` and for the report of a job that is killed: the open events,
 * the requests that they may wait for, and each thread's latest stack.
 *
 * These are logged as the events of a stream of their own, numbered from 1 each time. So each such
 * set replaces the one before: see report/log/chunk.h. What is in the log already is left out.
 */
#include "common/polls.h"
#include "tracer/recorder/summary_state.h"

enum {
	/* For a thread: its latest. */
	MAX_PENDING_EVENTS = 1024,
	MAX_SIGHTINGS = 1024,
};

struct pending {
	struct summary *summary;
	VECTOR(uint64_t) records;
	uint64_t serial;
	int64_t tid;
};

void summary_see_stack(struct summary *summary, const uint64_t *record, int64_t tid, bool is_kept)
{
	int64_t key[] = {record_subject(*record), tid};

	if (record_words(*record) > RECORD_MAX_FIELDS)
		return;
	if (summary->sightings.count > MAX_SIGHTINGS) {
		summary->sightings.count = 0;
		map_clear(&summary->sighting_numbers);
	}

	int64_t *number = map_at(&summary->sighting_numbers, key, sizeof(key));

	if (!*number) {
		*vector_push(&summary->sightings) = (struct sighting){0};
		*number = (int64_t)summary->sightings.count;
	}

	uint64_t *latest = summary->sightings.items[*number - 1].record;

	if (record[1] < latest[1])
		return;
	memcpy(latest, record, record_words(*record) * sizeof(*record));
	if (is_kept)
		*latest = 0;
}

static uint64_t *add_words(struct pending *pending, size_t words)
{
	vector_reserve(&pending->records, pending->records.count + words);
	pending->records.count += words;
	return memset(pending->records.items + pending->records.count - words, 0,
		      words * sizeof(uint64_t));
}

static uint64_t add_text(struct pending *pending, uint32_t id, const char *text)
{
	if (!text)
		return 0;

	size_t length = strnlen(text, TEXT_MAX_BYTES);
	uint32_t words = 2 + (uint32_t)(length / sizeof(uint64_t)) + 1;
	uint64_t *record = add_words(pending, words);

	record[0] = record_header(TAG_TEXT, words, id);
	record[1] = length;
	memcpy(record + 2, text, length);
	return id;
}

static void add_thread(struct pending *pending, const struct summed_stream *stream, int64_t tid)
{
	struct fact thread = FACT_THREAD(.tid = tid);
	uint32_t words = fact_words(thread, RECORD_MAX_WORDS);

	if (tid != pending->tid)
		fact_pack(add_words(pending, words), words, thread, stream->image,
			  stream->thread_ticks);
	pending->tid = tid;
}

static event_ref pending_event(const struct summary *summary, event_ref event)
{
	const struct summed_stream *stream = summed_stream(summary, event_stream(event));
	const struct held_event *held = stream ? held_event(stream, event_serial(event)) : NULL;

	return held && held->pending_serial
		       ? event_ref_make(summary->pending_stream, held->pending_serial)
		       : event;
}

static void add_record(struct pending *pending, const struct summed_stream *stream,
		       const struct summed_name *name, const uint64_t *record)
{
	const struct record_kind *kind = &catalog_records[record_type(*record)];
	uint32_t words = record_words(*record);
	uint32_t word = record_lead_words(*record);
	uint64_t copy[RECORD_MAX_FIELDS];

	memcpy(copy, record, words * sizeof(*record));
	copy[0] = (uint32_t)*record;
	if (*record & RECORD_OPENS)
		copy[0] |= add_text(pending, 1, name->text) << 32;
	for (int field = 0; field < kind->field_count && word < words; field++, word++) {
		enum column_type type = kind->fields[field].type;

		if (type == COLUMN_EVENT)
			copy[word] = pending_event(pending->summary, copy[word]);
		else if (type == COLUMN_DOMAIN)
			copy[word] = add_text(pending, word + 1, name->domain);
		else if (type == COLUMN_TEXT)
			copy[word] = add_text(pending, word + 1, summed_text(stream, copy[word]));
	}
	memcpy(add_words(pending, words), copy, words * sizeof(*copy));
}

static void add_end(struct pending *pending, int64_t end, int64_t calls)
{
	uint64_t *record = add_words(pending, calls > 1 ? 3 : 2);

	record[0] = calls > 1 ? record_header(TAG_FOLD, 3, 0) : USUAL_END;
	record[1] = (uint64_t)end;
	if (calls > 1)
		record[2] = (uint64_t)calls;
}

/* The loop of polls that the thread seems to be in, unless that is in the log; else NULL. */
static const struct recent_event *live_loop(struct summary *summary,
					    const struct summed_stream *stream)
{
	const struct recent_event *loop = &stream->recent[stream->serial % RECENT_EVENTS];
	int64_t silence = (stream->end ?: summary->settled) - loop->end;

	return loop->serial == stream->serial &&
			       !summary_has_kept(summary,
						 event_ref_make(stream->number, loop->serial)) &&
			       loop->calls > 1 && !*summary_exit_time(summary, stream->image) &&
			       (double)silence * summary->session->ns_per_tick <
				       POLLS_MAX_SILENCE_NS
		       ? loop
		       : NULL;
}

static bool may_await_requests(struct summary *summary, uint32_t image)
{
	vector_for_each(stream, &summary->streams)
		if ((*stream)->image == image &&
		    ((*stream)->busy[MEASURE_IN_MPI].serial || live_loop(summary, *stream)))
			return true;
	return false;
}

static void number_events(struct pending *pending, struct summed_stream *stream)
{
	const struct recent_event *loop = live_loop(pending->summary, stream);
	bool wants_requests =
		stream->held.count && may_await_requests(pending->summary, stream->image);
	size_t live = stream->held.count - stream->gone_count;

	vector_for_each(held, &stream->held) {
		bool is_wanted = held->state && live-- <= MAX_PENDING_EVENTS &&
				 !summary_has_kept(pending->summary,
						   event_ref_make(stream->number, held->serial)) &&
				 (held->state == HELD_OPEN || wants_requests);

		held->pending_serial = is_wanted ? ++pending->serial : 0;
	}
	pending->serial += loop != NULL;
}

static void add_events(struct pending *pending, const struct summed_stream *stream)
{
	const struct summed_name *names = pending->summary->names.items;
	const struct recent_event *loop = live_loop(pending->summary, stream);

	pending->tid = -1;
	vector_for_each(held, &stream->held) {
		if (!held->pending_serial)
			continue;
		add_thread(pending, stream, held->tid);
		for_each_held_record(record, held)
			add_record(pending, stream, &names[held->name], record);
		if (held->state == HELD_REQUEST)
			add_end(pending, held->end, 1);
	}
	if (!loop)
		return;
	add_thread(pending, stream, stream->thread.tid);
	add_record(pending, stream, &names[loop->name],
		   (uint64_t[]){record_header(names[loop->name].type | RECORD_TIMED | RECORD_OPENS,
					      2, 0),
				(uint64_t)loop->start});
	add_end(pending, loop->end, loop->calls);
}

static void log_records(const struct pending *pending)
{
	struct packer *packer = pending->summary->log->packer;
	uint32_t stream = pending->summary->pending_stream;
	const uint64_t *records = pending->records.items;
	uint64_t serial = 0;

	packer_seal(packer);
	for (size_t at = 0; at < pending->records.count; at += record_words(records[at])) {
		packer_add(packer, stream, serial, records[at], records + at);
		serial += !!(records[at] & RECORD_OPENS);
	}
	/* Without any event, the next set would not be seen to start afresh. */
	if (!serial)
		packer_add(packer, stream, 1, records[0], records);
}

void summary_log_pending(struct summary *summary, bool is_last)
{
	struct pending pending = {.summary = summary};

	add_text(&pending, 1, "");

	size_t empty_words = pending.records.count;

	summary->pending_stream =
		summary->pending_stream ?: atomic_fetch_add(&summary->session->last_stream, 1) + 1;
	vector_for_each(stream, &summary->streams)
		number_events(&pending, *stream);
	vector_for_each(stream, &summary->streams)
		add_events(&pending, *stream);
	vector_for_each(sighting, &summary->sightings)
		if (!is_last || summary->has_sudden_end)
			memcpy(add_words(&pending, record_words(*sighting->record)),
			       sighting->record,
			       record_words(*sighting->record) * sizeof(uint64_t));

	uint64_t hash = pending.records.count == empty_words
				? 0
				: hash_bytes(0, pending.records.items,
					     pending.records.count * sizeof(uint64_t));

	if (hash != summary->pending_hash)
		log_records(&pending);
	summary->pending_hash = hash;
	free(pending.records.items);
}

void summary_catch_up(struct summary *summary, int64_t time)
{
	struct summed_stream *stream = summary->stream;
	const struct held_event *held = held_event(stream, stream->busy[MEASURE_IN_MPI].serial);
	const span_set *windows = &summary->windows;

	if (!held || stream->has_lost_parts ||
	    windows->items[windows->count - 1].end <= held->start)
		return;

	int64_t start = most(span_set_from(windows, held->start)->start, held->start);

	if (start > time)
		return;
	summary_log_texts_and_thread(summary, held->serial - 1);
	for_each_held_record(record, held)
	{
		bool opens = *record & RECORD_OPENS;
		uint64_t copy[RECORD_MAX_FIELDS];

		memcpy(copy, record, record_words(*record) * sizeof(*record));
		if (opens)
			copy[1] = (uint64_t)start;
		else
			copy[0] = (uint32_t)*record;
		packer_add(summary->log->packer, stream->number, held->serial - opens, *copy, copy);
	}
	note_kept_event(stream, held->serial);
	stream->logged_serial = held->serial;
	/* The log may have the call as pending too. */
	summary->must_flush = true;
}
