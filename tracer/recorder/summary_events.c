/* Follows each thread's records for the summary: its events, from start to end. */
#include "common/polls.h"
#include "tracer/recorder/summary_state.h"

enum {
	/* For a thread. Past this its oldest is given up, with the time that it has had so far. */
	MAX_HELD_EVENTS = 64 * 1024,
	MAX_HELD_WORDS = 4 * 1024 * 1024,
	/* A slot with more room than this gives it back. */
	KEPT_WORDS = 64,
	MAX_EARLY_REMARKS = 1024 * 1024,
	/* Of processes that ended in a call or a range. */
	MAX_CLOSED_STREAMS = 256,
};

void summed_streams_init(struct summary *summary)
{
	for (int type = 0; type < RECORD_TYPES; type++) {
		const struct record_kind *kind = &catalog_records[type];
		int lead = kind->form == FORM_COMPLETE ? COMPLETE_LEAD_WORDS : kind->source ? 2 : 1;

		for (int field = 0; field < kind->field_count; field++) {
			if (kind->fields[field].type == COLUMN_DOMAIN &&
			    role_family(role_of(kind->source, kind->kind, NULL)) !=
				    FAMILY_DEVICE_CALL)
				summary->fields[type].domain = (uint8_t)(lead + field);
			if (strcmp(kind->fields[field].name, "bytes") == 0)
				summary->fields[type].bytes = (uint8_t)(lead + field);
			if (strcmp(kind->fields[field].name, "launch") == 0)
				summary->fields[type].launch = (uint8_t)(lead + field);
		}
	}
}

struct summed_stream *summed_stream(const struct summary *summary, uint32_t number)
{
	return number < summary->by_number.count ? summary->by_number.items[number] : NULL;
}

static inline bool has_kept(const struct summed_stream *stream, uint64_t serial)
{
	const span_set *kept = &stream->kept_serials;

	return kept->count && (int64_t)serial < kept->items[kept->count - 1].end &&
	       span_set_from(kept, (int64_t)serial)->start <= (int64_t)serial;
}

bool summary_has_kept(const struct summary *summary, event_ref event)
{
	const struct summed_stream *stream = summed_stream(summary, event_stream(event));

	return stream && has_kept(stream, event_serial(event));
}

/* Whether what belongs to an event is kept. If that has not been read yet, its own time decides. */
static bool keeps_with(const struct summary *summary, event_ref event, uint64_t ticks)
{
	const struct summed_stream *stream = summed_stream(summary, event_stream(event));

	return stream && event_serial(event) <= stream->serial
		       ? has_kept(stream, event_serial(event))
		       : summary_keeps(summary, (int64_t)ticks);
}

static struct summed_stream *add_stream(struct summary *summary, uint32_t number, uint32_t image)
{
	struct summed_stream *stream = allocate(1, sizeof(*stream));

	stream->number = number;
	stream->image = image;
	stream->thread_is_logged = true;
	*vector_push(&stream->texts) = (struct summed_text){0};
	*vector_push(&summary->streams) = stream;
	vector_reserve(&summary->by_number, number + (size_t)1);
	summary->by_number.count = (size_t)most(number + 1, (int64_t)summary->by_number.count);
	return summary->by_number.items[number] = stream;
}

static void remove_stream(struct summary *summary, size_t index)
{
	struct summed_stream *stream = summary->streams.items[index];

	vector_for_each(text, &stream->texts)
		free(text->record);
	for (size_t slot = 0; slot < stream->held.capacity; slot++)
		free(stream->held.items[slot].records.items);
	for (int measure = 0; measure < BUSY_MEASURES; measure++)
		free(stream->busy[measure].spans.items);
	free(stream->texts.items);
	free(stream->held.items);
	free(stream->kept_serials.items);
	free((char *)stream->thread.name);
	summary->by_number.items[stream->number] = NULL;
	summary->stream = NULL;
	memmove(summary->streams.items + index, summary->streams.items + index + 1,
		(--summary->streams.count - index) * sizeof(void *));
	free(stream);
}

static inline uint32_t name_of(struct summary *summary, uint64_t header, const uint64_t *record)
{
	const struct summed_stream *stream = summary->stream;
	uint32_t type = record_type(header);
	uint32_t at = summary->fields[type].domain;
	uint64_t domain = at && at < record_words(header) ? record[at] : 0;
	uint64_t definition = text_at(stream, domain)->definition;
	struct summed_text *text = text_at(stream, record_subject(header));

	if (text->type != type || text->domain_definition != definition) {
		text->type = type;
		text->domain_definition = definition;
		text->name = summary_name(summary, type,
					  summed_text(stream, record_subject(header)) ?: "",
					  summed_text(stream, domain));
	}
	return text->name;
}

/* Held events. Those that are gone keep their places until they are many. */

struct held_event *held_event(const struct summed_stream *stream, uint64_t serial)
{
	struct held_event *items = stream->held.items;
	size_t index = stream->held.count;

	if (index && items[index - 1].serial == serial)
		index--;
	else
		index = COUNT_LEADING(each, stream->held.count, items[each].serial < serial);
	return index < stream->held.count && items[index].serial == serial && items[index].state
		       ? &items[index]
		       : NULL;
}

void held_event_release(struct summed_stream *stream, struct held_event *held)
{
	held->state = HELD_GONE;
	if (held->records.capacity > KEPT_WORDS) {
		free(held->records.items);
		memset(&held->records, 0, sizeof(held->records));
	}
	for (stream->gone_count++;
	     stream->held.count && !stream->held.items[stream->held.count - 1].state;
	     stream->gone_count--)
		stream->held.count--;
}

static void close_up(struct summary *summary, struct summed_stream *stream)
{
	size_t live = stream->held.count - stream->gone_count;
	size_t excess = live >= MAX_HELD_EVENTS ? live / 4 : 0;
	size_t count = 0;

	summary->has_given_up |= excess > 0;
	vector_for_each(held, &stream->held) {
		struct held_event moved = *held;

		if (moved.state && excess) {
			excess--;
		} else if (moved.state) {
			*held = stream->held.items[count];
			stream->held.items[count++] = moved;
		}
	}
	stream->held.count = count;
	stream->gone_count = 0;
}

static inline void hold_record(struct held_event *held, uint64_t header, const uint64_t *record)
{
	size_t words = record_words(header);
	size_t at = held->records.count;

	if (at + words > held->records.capacity)
		vector_reserve(&held->records, at + words);
	held->records.items[at] = header;
	for (size_t word = 1; word < words; word++)
		held->records.items[at + word] = record[word];
	held->records.count += words;
}

static inline struct held_event *hold(struct summary *summary, struct summed_stream *stream)
{
	size_t live = stream->held.count - stream->gone_count;

	if (stream->gone_count > live + RECENT_EVENTS || live >= MAX_HELD_EVENTS)
		close_up(summary, stream);
	if (stream->held.count == stream->held.capacity)
		vector_reserve(&stream->held, stream->held.count + 1);
	return &stream->held.items[stream->held.count++];
}

/* Counting. */

static inline void add_busy(struct summed_stream *stream, enum measure measure, struct span span)
{
	span_set *spans = &stream->busy[measure].spans;

	if (!measure || span.end <= span.start)
		return;
	if (spans->count == spans->capacity)
		vector_reserve(spans, spans->count + 1);
	spans->items[spans->count++] = span;
}

/* Of the event's span, the part from `counted_until` on is not yet in the totals. */
static inline struct record_total *count_call(struct summary *summary, struct total_key key,
					      struct span span, int64_t counted_until)
{
	struct record_total *total = summary_total(summary, key, span.end);

	total->calls++;
	total_see_length(total, span_ns(span));
	if (counted_until >= summary->interval_span.start) {
		total->time += span.end - counted_until;
		return total;
	}
	summary_add_span(summary, key, (struct span){counted_until, span.end});
	return summary_total(summary, key, span.end);
}

static inline void count_bytes(const struct summary *summary, struct record_total *total,
			       uint64_t header, const uint64_t *record)
{
	uint32_t at = summary->fields[record_type(header)].bytes;

	if (at && at < record_words(header))
		total_add_bytes(&total->sent_bytes, (int64_t)record[at]);
}

static void add_edge(struct summary *summary, const struct summed_stream *stream, int64_t time,
		     bool is_init)
{
	log_queue_add_fact(summary->log, stream->image, (uint64_t)time,
			   FACT_SUMMED_EDGE(.is_init = is_init));
}

static void end_event(struct summary *summary, struct summed_stream *stream, uint64_t serial,
		      int64_t time)
{
	struct held_event *held = held_event(stream, serial);

	if (!held || held->state != HELD_OPEN)
		return;

	const struct summed_name *name = &summary->names.items[held->name];
	struct total_key key = key_of(stream, held->name);
	struct span span = {held->start, most(held->start, time)};

	held->end = span.end;
	if (name->busy == MEASURE_IN_MPI)
		summary_count_mpi(summary, stream, held, &key);
	else if (name->type == TYPE_NCCL_OPERATION)
		summary_count_nccl(summary, held, &key);

	struct record_total *total = count_call(summary, key, span, held->counted_until);

	if (name->busy != MEASURE_IN_MPI)
		for_each_held_record(record, held) count_bytes(summary, total, *record, record);
	if (stream->busy[name->busy].serial == serial) {
		stream->busy[name->busy].serial = 0;
		add_busy(stream, name->busy,
			 (struct span){stream->busy[name->busy].start, span.end});
	}
	if (name->role == ROLE_INIT)
		add_edge(summary, stream, span.end, true);
	stream->recent[serial % RECENT_EVENTS] =
		(struct recent_event){serial, held->name, span.start, span.end, span.end, 1};
	if (held->requests)
		held->state = HELD_REQUEST;
	else
		held_event_release(stream, held);
}

/* As in model_event_end(), a call that has lost its end counts until the thread's next. */
static void end_lost_call(struct summary *summary, enum measure busy, int64_t time)
{
	struct summed_stream *stream = summary->stream;
	const struct held_event *held = held_event(stream, stream->busy[busy].serial);

	if (held && summary->names.items[held->name].role != ROLE_FINALIZE)
		end_event(summary, stream, held->serial, time);
}

static inline bool begin_event(struct summary *summary, uint64_t header, const uint64_t *record)
{
	struct summed_stream *stream = summary->stream;
	int64_t start = summary_time(summary, record[1]);
	uint32_t number = name_of(summary, header, record);
	const struct summed_name *name = &summary->names.items[number];

	if (name->busy && stream->has_lost_parts && stream->busy[name->busy].serial)
		end_lost_call(summary, name->busy, start);
	if (name->busy && !stream->busy[name->busy].serial) {
		stream->busy[name->busy].serial = stream->serial;
		stream->busy[name->busy].start = start;
	}
	if (name->role == ROLE_FINALIZE)
		add_edge(summary, stream, start, false);

	struct held_event *held = hold(summary, stream);

	held->serial = stream->serial;
	held->state = HELD_OPEN;
	held->name = number;
	held->tid = stream->thread.tid;
	held->start = held->counted_until = start;
	held->requests = 0;
	held->was_received = false;
	held->records.count = 0;
	hold_record(held, header, record);
	return summary_keeps(summary, start);
}

/* A mark, or work that is already over. */
static bool take_whole_event(struct summary *summary, uint64_t header, const uint64_t *record)
{
	struct summed_stream *stream = summary->stream;
	bool is_mark = catalog_records[record_type(header)].form == FORM_MARK;

	if (!is_mark && record_words(header) < COMPLETE_LEAD_WORDS)
		return false;

	struct total_key key = key_of(stream, name_of(summary, header, record));
	const struct summed_name *name = &summary->names.items[key.name];
	uint64_t length = is_mark ? 0 : (uint64_t)most(0, (int64_t)record[2]);
	struct span span = {summary_time(summary, record[1]), 0};
	uint32_t at = summary->fields[record_type(header)].launch;

	span.end = most(span.start, summary_time(summary, record[1] + length));
	if (role_family(name->role) == FAMILY_DEVICE_WORK && !is_mark)
		key.tid = (int64_t)record[3];
	count_bytes(summary, count_call(summary, key, span, span.start), header, record);
	add_busy(stream, name->busy, span);
	return keeps_with(summary, at && at < record_words(header) ? record[at] : 0, record[1]);
}

static bool take_part(struct summary *summary, uint64_t header, const uint64_t *record)
{
	struct summed_stream *stream = summary->stream;
	uint64_t serial = stream->serial - record_subject(header);
	struct held_event *held = held_event(stream, serial);

	if (held && held->records.count < MAX_HELD_WORDS)
		hold_record(held, header, record);
	return has_kept(stream, serial);
}

static void count_polls(struct summary *summary, event_ref event, uint64_t end, int64_t calls)
{
	struct summed_stream *stream = summed_stream(summary, event_stream(event));
	uint64_t serial = event_serial(event);
	struct recent_event *loop = stream ? &stream->recent[serial % RECENT_EVENTS] : NULL;

	if (!loop || loop->serial != serial || !loop->name || calls <= loop->calls)
		return;
	loop->end = most(loop->end, summary_time(summary, end));

	struct total_key key = key_of(stream, loop->name);
	struct span span = {loop->counted_until, loop->end};
	struct record_total *total = summary_total(summary, key, loop->end);
	double loop_ns = (double)(loop->end - loop->start) * summary->session->ns_per_tick;

	total->calls += calls - loop->calls;
	loop->calls = calls;
	if (polls_are_sparse((int64_t)loop_ns, calls))
		return;
	total_see_length(total, (loop->end - loop->start) / calls);
	summary_add_span(summary, key, span);
	add_busy(stream, summary->names.items[loop->name].busy, span);
	loop->counted_until = loop->end;
}

static void apply_remark(struct summary *summary, const struct remark *remark)
{
	struct summed_stream *stream = summed_stream(summary, event_stream(remark->event));
	struct held_event *held = stream ? held_event(stream, event_serial(remark->event)) : NULL;

	if (remark->kind == REMARK_POLLS)
		count_polls(summary, remark->event, (uint64_t)remark->time, remark->calls);
	else if (held && remark->kind == REMARK_END)
		end_event(summary, stream, held->serial, remark->time);
	else if (held && held->state == HELD_REQUEST)
		summary_remark_on_request(summary, stream, held, remark);
}

/* Whether the event has not been read as far as the remark needs. */
static bool is_early(const struct summary *summary, const struct remark *remark)
{
	const struct summed_stream *stream = summed_stream(summary, event_stream(remark->event));

	if (!stream || stream->serial < event_serial(remark->event))
		return true;

	const struct held_event *held = held_event(stream, event_serial(remark->event));

	return remark->kind != REMARK_END && held && held->state == HELD_OPEN;
}

void summary_remark(struct summary *summary, struct remark remark)
{
	if (!is_early(summary, &remark))
		apply_remark(summary, &remark);
	else if (summary->early_remarks.count < MAX_EARLY_REMARKS)
		*vector_push(&summary->early_remarks) = remark;
}

/* What was begun before the latest drain has been read, or never will be. */
static void apply_early_remarks(struct summary *summary)
{
	size_t count = 0;

	/* An end may add remarks. */
	for (size_t index = 0; index < summary->early_remarks.count; index++) {
		struct remark remark = summary->early_remarks.items[index];

		if (!is_early(summary, &remark))
			apply_remark(summary, &remark);
		else if (remark.time >= summary->settled - summary->interval_ticks)
			summary->early_remarks.items[count++] = remark;
	}
	summary->early_remarks.count = count;
}

static inline bool take_builtin(struct summary *summary, uint64_t header, const uint64_t *record)
{
	struct summed_stream *stream = summary->stream;
	uint64_t serial = stream->serial - record_subject(header);
	uint64_t shape = (uint32_t)header;

	if (shape == USUAL_END) {
		end_event(summary, stream, serial, summary_time(summary, record[1]));
		return has_kept(stream, serial);
	}
	if (shape == record_header(TAG_FOLD, 3, 0)) {
		count_polls(summary, event_ref_make(stream->number, serial), record[1],
			    (int64_t)record[2]);
		return has_kept(stream, serial);
	}
	if (shape == record_header(TAG_FAR_END, 3, 0)) {
		summary_remark(summary, (struct remark){.kind = REMARK_END,
							.event = record[2],
							.time = summary_time(summary, record[1])});
		return keeps_with(summary, record[2], record[1]);
	}
	if (record_type(header) != TYPE_TEXT)
		return true;
	summary_define_text(summary, header, record);
	return false;
}

static bool take_fact(struct summary *summary, uint64_t header, const uint64_t *record)
{
	uint64_t copy[RECORD_MAX_WORDS];

	if (!(header & RECORD_TIMED))
		return false;
	memcpy(copy, record, record_words(header) * sizeof(*copy));
	*copy = header;
	return record_type(header) == TYPE_THREAD ? summary_take_thread(summary->stream, copy)
						  : summary_take_fact(summary, copy);
}

bool summary_take(struct summary *summary, uint64_t serial, uint64_t header, const uint64_t *record)
{
	struct summed_stream *stream = summary->stream;
	enum record_form form = catalog_records[record_type(header)].form;
	bool opens = (header & (RECORD_OPENS | RECORD_TIMED | RECORD_RAW)) ==
		     (RECORD_OPENS | RECORD_TIMED);
	bool is_kept = true; /* what is not understood, so that the report tells of it */

	if (header & RECORD_TIMED && summary->windows.count &&
	    stream->busy[MEASURE_IN_MPI].serial > stream->logged_serial)
		summary_catch_up(summary, summary_time(summary, record[1]));
	stream->serial = serial + !!(header & RECORD_OPENS);
	summary->events += !!(header & RECORD_OPENS);
	if (form == FORM_BEGIN && opens)
		is_kept = begin_event(summary, header, record);
	else if (form == FORM_BUILTIN)
		is_kept = take_builtin(summary, header, record);
	else if ((form == FORM_DETAIL || form == FORM_ROW) && !(header & RECORD_RAW))
		is_kept = take_part(summary, header, record);
	else if ((form == FORM_MARK || form == FORM_COMPLETE) && opens)
		is_kept = take_whole_event(summary, header, record);
	else if (form == FORM_FACT || form == FORM_SIGNAL)
		is_kept = take_fact(summary, header, record);
	if (!is_kept)
		return false;
	stream->logged_serial = stream->serial;
	if (form == FORM_FACT || form == FORM_SIGNAL)
		return true;
	if (header & RECORD_OPENS)
		note_kept_event(stream, stream->serial);
	summary_log_texts_and_thread(summary, serial);
	return true;
}

void summary_begin_stream(struct summary *summary, uint32_t number, uint32_t image,
			  bool has_lost_parts)
{
	summary->stream = summed_stream(summary, number) ?: add_stream(summary, number, image);
	summary->stream->has_lost_parts = has_lost_parts;
	summary_follow_settings(summary);
}

static int64_t known_until(const struct summary *summary, const struct summed_stream *stream)
{
	return stream->end ? least(stream->end, summary->settled) : summary->settled;
}

void summary_settle(struct summary *summary, uint64_t ticks)
{
	summary_follow_settings(summary);
	apply_early_remarks(summary);
	summary->settled = summary_time(summary, ticks);
	vector_for_each(each, &summary->streams) {
		struct summed_stream *stream = *each;
		int64_t until = known_until(summary, stream);

		for (enum measure measure = MEASURE_IN_MPI; measure <= MEASURE_GPU_BUSY;
		     measure++) {
			int64_t *start = &stream->busy[measure].start;

			if (stream->busy[measure].serial && *start < until) {
				add_busy(stream, measure, (struct span){*start, until});
				*start = until;
			}
			summary_add_busy(summary, stream, measure);
		}
	}
	summary_forget_busy(summary);
}

static size_t count_open_events(struct summary *summary, struct summed_stream *stream)
{
	int64_t until = known_until(summary, stream);
	size_t count = 0;

	vector_for_each(held, &stream->held) {
		struct total_key key = key_of(stream, held->name);

		count += held->state == HELD_OPEN;
		if (held->state != HELD_OPEN || held->counted_until >= until)
			continue;
		summary_find_peer(held, &key);
		summary_add_span(summary, key, (struct span){held->counted_until, until});
		held->counted_until = until;
	}
	return count;
}

void summary_count_open_events(struct summary *summary)
{
	size_t closed = 0;

	for (size_t index = summary->streams.count; index-- > 0;) {
		struct summed_stream *stream = summary->streams.items[index];
		bool has_open_events = count_open_events(summary, stream);

		if (stream->is_closed && (!has_open_events || ++closed > MAX_CLOSED_STREAMS))
			remove_stream(summary, index);
	}
}

void summary_close_stream(struct summary *summary, uint32_t number)
{
	struct summed_stream *stream = summed_stream(summary, number);

	if (!stream)
		return;
	stream->is_closed = true;
	stream->end = stream->end ?: summary->settled;
}
