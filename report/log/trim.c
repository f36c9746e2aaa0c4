#include "report/log/trim.h"

#include <sys/param.h>

#include "records.h"
#include "report/catalog.h"
#include "report/log/old_facts.h"
#include "report/log/writer.h"

enum {
	LEAST_SHARE = 256,
	/* What a stream without events, such as one of samples, keeps in place of each. */
	WORDS_AN_EVENT = 16,
};

typedef VECTOR(uint64_t) word_list;

/* What tells whether an old chunk has anything to keep, without reading it again. */
struct chunk_survey {
	uint64_t least_serial; /* of the events that it begins or adds to */
	uint64_t last_serial;
	uint64_t ticks;
	int64_t events;
	bool has_lasting_record;
	bool is_saved;
};

/* What is known of a stream's old part. */
struct old_part {
	size_t chunks;
	struct chunk_survey *surveys; /* by chunk */
	uint64_t kept_from;	      /* events from this serial number on stay, ended or not */
	word_list unended;	      /* serial numbers, ascending */
	word_list saved;	      /* the bounds of the serial numbers in saved chunks */
	uint64_t latest_fold_ticks;
	uint64_t latest_total_ticks;
	uint64_t latest_pending_ticks;
};

struct trim {
	struct log_reader *reader;
	struct log_writer writer;
	struct packer *packer; /* the writer's */
	word_list saved; /* the bounds in ticks of the windows of --save-on-stall, ascending */
	struct old_part *parts; /* by stream */
	word_list far_ends;
	bool keeps_series;
	int64_t events_let_go;
	uint64_t let_go_ticks; /* of the latest record that went */
	uint64_t *unwritten_texts[TEXT_IDS];
};

static int compare_words(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left;
	uint64_t b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

/* The index of the first word that is not less. */
static size_t search_words(const word_list *list, uint64_t word)
{
	size_t low = 0;

	for (size_t high = list->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (list->items[middle] < word)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool has_word_between(const word_list *list, uint64_t least, uint64_t most)
{
	size_t index = search_words(list, least);

	return index < list->count && list->items[index] <= most;
}

/* Bounds come in pairs, of which the first lies just outside. A stretch that reaches back to the
 * last one is joined with it. */
static void add_bounds(word_list *bounds, uint64_t after, uint64_t last)
{
	if (bounds->count && after <= bounds->items[bounds->count - 1])
		bounds->count--;
	else
		*vector_push(bounds) = after;
	*vector_push(bounds) = last;
}

static bool is_within(const word_list *bounds, uint64_t word)
{
	return search_words(bounds, word) % 2;
}

/* It is nearly always the last. */
static inline void remove_word(word_list *list, uint64_t word)
{
	if (list->count && list->items[list->count - 1] == word) {
		list->count--;
		return;
	}

	size_t index = search_words(list, word);

	if (index < list->count && list->items[index] == word)
		memmove(list->items + index, list->items + index + 1,
			(--list->count - index) * sizeof(word));
}

static struct log_cursor chunk_records(struct trim *trim, uint32_t stream, size_t chunk)
{
	struct log_cursor cursor = log_cursor_at(trim->reader, stream);

	cursor.next_chunk = chunk;
	cursor.end_chunk = chunk + 1;
	return cursor;
}

static struct log_cursor old_records(struct trim *trim, uint32_t stream)
{
	struct log_cursor cursor = log_cursor_at(trim->reader, stream);

	cursor.end_chunk = trim->parts[stream].chunks;
	return cursor;
}

static bool fact_lasts(const struct trim *trim, uint32_t type)
{
	return trim->keeps_series || !catalog_records[type].is_series;
}

static struct chunk_survey survey_chunk(struct trim *trim, uint32_t stream, size_t chunk)
{
	word_list *unended = &trim->parts[stream].unended;
	struct log_cursor cursor = chunk_records(trim, stream, chunk);
	struct chunk_survey survey = {.least_serial = UINT64_MAX};
	const word_list *saved = &trim->parts[stream].saved;
	uint64_t last_saved = saved->count ? saved->items[saved->count - 1] : 0;

	for (const uint64_t *record; (record = log_next(&cursor));) {
		uint32_t type = record_type(*record);
		uint64_t serial =
			cursor.serial - (*record & RECORD_OPENS ? 0 : record_subject(*record));

		survey.events += !!(*record & RECORD_OPENS);
		if (*record & RECORD_TIMED)
			survey.ticks = MAX(survey.ticks, record[1]);
		/* What was open in a saved window stays, with its end. */
		if (serial <= last_saved && !(*record & RECORD_RAW) && type != TYPE_FAR_END)
			survey.has_lasting_record = true;
		else if (type == TYPE_END)
			remove_word(unended, serial);
		else if (type == TYPE_FAR_END && record_words(*record) > 2)
			*vector_push(&trim->far_ends) = record[2];
		else if (!(*record & RECORD_RAW))
			survey.least_serial = MIN(survey.least_serial, serial);
		if (catalog_records[type].form == FORM_BEGIN) {
			if (unended->count == unended->capacity)
				vector_reserve(unended, unended->count + 1);
			unended->items[unended->count++] = cursor.serial;
		}
		survey.has_lasting_record |= type == TYPE_FAR_END || type == TYPE_TEXT ||
					     (*record & RECORD_RAW && fact_lasts(trim, type));
	}
	survey.last_serial = cursor.serial;
	return survey;
}

static bool read_saved_header(const struct trim *trim, uint32_t stream, size_t chunk,
			      struct chunk_header *header)
{
	return trim->saved.count && stream != TASK_STREAM &&
	       log_read_header(trim->reader,
			       trim->reader->streams.items[stream].chunks.items[chunk], header) &&
	       is_within(&trim->saved, header->ticks);
}

static void survey_stream(struct trim *trim, uint32_t stream)
{
	struct old_part *part = &trim->parts[stream];
	uint64_t last_event = 0;

	part->surveys = allocate(part->chunks, sizeof(*part->surveys));
	for (size_t chunk = 0; chunk < part->chunks; chunk++) {
		struct chunk_header header;

		if (read_saved_header(trim, stream, chunk, &header)) {
			part->surveys[chunk] =
				(struct chunk_survey){.last_serial = header.serial + header.events,
						      .events = header.events,
						      .is_saved = true};
			add_bounds(&part->saved, header.serial, header.serial + header.events);
		} else {
			part->surveys[chunk] = survey_chunk(trim, stream, chunk);
		}
		if (part->surveys[chunk].events)
			last_event = part->surveys[chunk].last_serial;
	}
	part->kept_from = MIN(part->kept_from, last_event);
}

static bool is_kept(const struct trim *trim, event_ref event)
{
	if (event_stream(event) >= trim->reader->streams.count)
		return false;

	const struct old_part *part = &trim->parts[event_stream(event)];
	uint64_t serial = event_serial(event);

	return serial >= part->kept_from || is_within(&part->saved, serial) ||
	       (has_word_between(&part->unended, serial, serial) &&
		!has_word_between(&trim->far_ends, event, event));
}

/* For a fact of which only the latest counts: where the ticks of that one are noted. */
static uint64_t *latest_of_its_kind(struct trim *trim, const uint64_t *record)
{
	struct record_fold_seen fold;
	struct record_stream_total total;
	struct record_osrt_pending pending;
	size_t streams = trim->reader->streams.count;

	if (record_type(*record) == TYPE_OSRT_PENDING &&
	    FACT_READ(OSRT_PENDING, record, &pending) && (uint64_t)pending.stream < streams)
		return &trim->parts[pending.stream].latest_pending_ticks;
	if (record_type(*record) == TYPE_FOLD_SEEN && FACT_READ(FOLD_SEEN, record, &fold) &&
	    event_stream(fold.event) < streams)
		return &trim->parts[event_stream(fold.event)].latest_fold_ticks;
	if (record_type(*record) == TYPE_STREAM_TOTAL && FACT_READ(STREAM_TOTAL, record, &total) &&
	    (uint64_t)total.stream < streams)
		return &trim->parts[total.stream].latest_total_ticks;
	return NULL;
}

static void let_go(struct trim *trim, int64_t events, uint64_t ticks)
{
	trim->events_let_go += events;
	trim->let_go_ticks = MAX(trim->let_go_ticks, ticks);
}

static void copy_old_facts(struct trim *trim)
{
	struct log_cursor cursor = old_records(trim, TASK_STREAM);
	struct old_facts old = {0};
	struct record_trimmed trimmed;
	const uint64_t *record;

	while ((record = log_next(&cursor))) {
		uint64_t *latest = latest_of_its_kind(trim, record);

		if (latest)
			*latest = record[1];
		old_facts_survey(&old, record);
	}
	for (cursor = old_records(trim, TASK_STREAM); (record = log_next(&cursor));) {
		uint32_t type = record_type(*record);
		const uint64_t *latest = latest_of_its_kind(trim, record);
		bool is_saved = is_within(&trim->saved, record[1]);

		if (!is_saved &&
		    (!fact_lasts(trim, type) || old_facts_take(&old, record, trim->keeps_series)))
			continue;
		if (type == TYPE_TRIMMED && FACT_READ(TRIMMED, record, &trimmed))
			let_go(trim, trimmed.events, record[1]);
		else if (!latest || *latest == record[1])
			packer_add(trim->packer, TASK_STREAM, 0, *record, record);
	}
	old_facts_finish(&old, trim->packer);
}

static void write_text(struct trim *trim, uint32_t stream, uint64_t serial, uint64_t id)
{
	uint64_t *text = id < TEXT_IDS ? trim->unwritten_texts[id] : NULL;

	if (!text)
		return;
	packer_add(trim->packer, stream, serial, *text, text);
	free(text);
	trim->unwritten_texts[id] = NULL;
}

static void write_texts_of(struct trim *trim, uint32_t stream, uint64_t serial,
			   const uint64_t *record)
{
	const struct record_kind *kind = &catalog_records[record_type(*record)];
	uint32_t word = record_lead_words(*record) + (kind->form == FORM_COMPLETE ? 2 : 0);

	if (*record & RECORD_OPENS)
		write_text(trim, stream, serial, record_subject(*record));
	for (int field = 0; field < kind->field_count && word < record_words(*record);
	     field++, word++)
		if (kind->fields[field].type == COLUMN_TEXT ||
		    kind->fields[field].type == COLUMN_DOMAIN)
			write_text(trim, stream, serial, record[word]);
}

static void hold_text(struct trim *trim, const uint64_t *record)
{
	size_t bytes = record_words(*record) * sizeof(*record);
	uint64_t **held = &trim->unwritten_texts[record_subject(*record) % TEXT_IDS];

	free(*held);
	*held = memcpy(allocate(1, bytes), record, bytes);
}

static bool record_is_kept(const struct trim *trim, const struct log_cursor *cursor,
			   const uint64_t *record)
{
	uint64_t distance = *record & RECORD_OPENS ? 0 : record_subject(*record);

	if (*record & RECORD_RAW)
		return fact_lasts(trim, record_type(*record));
	if (record_type(*record) == TYPE_FAR_END)
		return record_words(*record) > 2 && is_kept(trim, record[2]);
	return is_kept(trim, event_ref_make(cursor->stream, cursor->serial - distance));
}

static void copy_old_chunk(struct trim *trim, uint32_t stream, size_t chunk)
{
	struct log_cursor cursor = chunk_records(trim, stream, chunk);

	for (const uint64_t *record; (record = log_next(&cursor));) {
		uint64_t opens = !!(*record & RECORD_OPENS);

		if (record_type(*record) == TYPE_TEXT) {
			hold_text(trim, record);
		} else if (record_is_kept(trim, &cursor, record)) {
			if (!(*record & RECORD_RAW))
				write_texts_of(trim, stream, cursor.serial - opens, record);
			packer_add(trim->packer, stream, cursor.serial - opens, *record, record);
		} else if (!(*record & RECORD_RAW)) {
			let_go(trim, (int64_t)opens, *record & RECORD_TIMED ? record[1] : 0);
		}
	}
}

static void write_held_texts(struct trim *trim, uint32_t stream, uint64_t serial)
{
	for (uint32_t id = 0; id < TEXT_IDS; id++)
		write_text(trim, stream, serial, id);
}

static void copy_saved_chunk(struct trim *trim, uint32_t stream, size_t chunk)
{
	struct chunk_header header;

	if (!read_saved_header(trim, stream, chunk, &header)) {
		trim->reader->damaged = true;
		return;
	}
	if (chunk && !trim->parts[stream].surveys[chunk - 1].is_saved)
		write_held_texts(trim, stream, header.serial);
	log_writer_copy_chunk(&trim->writer, trim->reader,
			      trim->reader->streams.items[stream].chunks.items[chunk], &header);
}

static void copy_old_events(struct trim *trim, uint32_t stream)
{
	const struct old_part *part = &trim->parts[stream];

	for (size_t chunk = 0; chunk < part->chunks; chunk++) {
		const struct chunk_survey *survey = &part->surveys[chunk];

		if (survey->is_saved)
			copy_saved_chunk(trim, stream, chunk);
		else if (survey->has_lasting_record ||
			 survey->last_serial >= MAX(part->kept_from, 1) ||
			 has_word_between(&part->unended, survey->least_serial,
					  survey->last_serial))
			copy_old_chunk(trim, stream, chunk);
		else if (survey->events)
			let_go(trim, survey->events, survey->ticks);
	}
	if (part->chunks)
		write_held_texts(trim, stream, part->surveys[part->chunks - 1].last_serial);
}

/* A `cut_ticks` of 0 stands for the time of the latest record that goes. */
static void pack_old_parts(struct trim *trim, uint64_t cut_ticks)
{
	struct log_reader *reader = trim->reader;

	for (uint32_t stream = 0; stream < reader->streams.count; stream++)
		survey_stream(trim, stream);
	if (trim->far_ends.count)
		qsort(trim->far_ends.items, trim->far_ends.count, sizeof(uint64_t), compare_words);
	copy_old_facts(trim);
	for (uint32_t stream = 1; stream < reader->streams.count; stream++)
		copy_old_events(trim, stream);
	if (trim->events_let_go)
		packer_add_fact(trim->packer, TASK_STREAM, 0, 0,
				trim->keeps_series || !cut_ticks ? trim->let_go_ticks : cut_ticks,
				FACT_TRIMMED(.events = trim->events_let_go));
}

static void copy_new_chunks(struct trim *trim)
{
	struct log_reader *reader = trim->reader;
	struct chunk_header header;

	for (off_t offset = 0; !reader->damaged && offset < reader->good_bytes;
	     offset += (off_t)chunk_bytes(&header)) {
		if (!log_read_header(reader, offset, &header)) {
			reader->damaged = true;
			return;
		}

		const struct log_stream *stream = &reader->streams.items[header.stream];
		size_t old = trim->parts[header.stream].chunks;

		if (old < stream->chunks.count && offset >= stream->chunks.items[old])
			log_writer_copy_chunk(&trim->writer, reader, offset, &header);
	}
}

static struct trim *trim_new(struct log_reader *reader, int to)
{
	struct trim *trim = allocate(1, sizeof(*trim));

	trim->reader = reader;
	trim->writer = log_writer_new(to);
	trim->packer = trim->writer.packer;
	trim->parts = allocate(reader->streams.count, sizeof(*trim->parts));
	return trim;
}

/* Writes the copy, once each stream's old part is chosen, and frees the trim. */
static off_t trim_finish(struct trim *trim, uint64_t cut_ticks)
{
	pack_old_parts(trim, cut_ticks);
	copy_new_chunks(trim);

	off_t size = log_writer_finish(&trim->writer, trim->reader);

	for (size_t stream = 0; stream < trim->reader->streams.count; stream++) {
		free(trim->parts[stream].unended.items);
		free(trim->parts[stream].surveys);
		free(trim->parts[stream].saved.items);
	}
	free(trim->parts);
	free(trim->far_ends.items);
	free(trim->saved.items);
	free(trim);
	return size;
}

static void find_saved_windows(struct trim *trim)
{
	struct log_cursor cursor = log_cursor_at(trim->reader, TASK_STREAM);
	struct record_saved saved;

	for (const uint64_t *record; (record = log_next(&cursor));)
		if (record_type(*record) == TYPE_SAVED && FACT_READ(SAVED, record, &saved))
			add_bounds(&trim->saved, saved.start, record[1]);
}

off_t log_trim(int from, off_t bytes, int to, uint64_t cut_ticks)
{
	struct log_reader *reader = log_reader_new(from, bytes);
	struct trim *trim = trim_new(reader, to);
	struct chunk_header header;

	find_saved_windows(trim);
	trim->keeps_series = cut_ticks == TRIM_ONLY_TOTALS;
	for (uint32_t stream = 0; stream < reader->streams.count; stream++) {
		trim->parts[stream].kept_from = UINT64_MAX;
		if (trim->keeps_series) {
			/* Facts take less room in a few large chunks. */
			if (!reader->streams.items[stream].last_serial)
				trim->parts[stream].chunks =
					reader->streams.items[stream].chunks.count;
			continue;
		}
		vector_for_each(offset, &reader->streams.items[stream].chunks) {
			if (!log_read_header(reader, *offset, &header) || header.ticks > cut_ticks)
				break;
			trim->parts[stream].chunks++;
		}
	}

	off_t size = trim_finish(trim, cut_ticks);

	log_reader_free(reader);
	return size;
}

uint64_t trim_share(uint64_t events, size_t threads)
{
	return MAX(events / MAX(threads, 1), LEAST_SHARE);
}

static uint64_t stream_share(const struct log_reader *reader, uint64_t events)
{
	size_t threads = 0;

	vector_for_each(stream, &reader->streams)
		threads += stream->events > 0;
	return trim_share(events, threads);
}

static bool is_over_share(const struct log_stream *stream, uint64_t share)
{
	return stream->events ? stream->events > share : stream->words > share * WORDS_AN_EVENT;
}

bool log_needs_trim(const struct log_reader *reader, uint64_t events)
{
	uint64_t share = stream_share(reader, events);

	vector_for_each(stream, &reader->streams)
		if (is_over_share(stream, share))
			return true;
	return false;
}

/* The new part is the latest chunks that have no more than the share. */
static struct old_part before_share(const struct log_reader *reader,
				    const struct log_stream *stream, uint64_t share)
{
	struct old_part part = {.chunks = stream->chunks.count,
				.kept_from = stream->events ? stream->last_serial - share + 1 : 0};
	struct chunk_header header;

	for (uint64_t words = 0;
	     part.chunks && log_read_header(reader, stream->chunks.items[part.chunks - 1], &header);
	     part.chunks--) {
		words += header.words;
		if (stream->events ? header.serial + 1 < part.kept_from
				   : words > share * WORDS_AN_EVENT)
			break;
	}
	return part;
}

off_t log_trim_to_latest(struct log_reader *reader, int to, uint64_t events)
{
	struct trim *trim = trim_new(reader, to);
	uint64_t share = stream_share(reader, events);

	vector_for_each(stream, &reader->streams)
		if (is_over_share(stream, share))
			trim->parts[stream - reader->streams.items] =
				before_share(reader, stream, share);
	return trim_finish(trim, 0);
}
