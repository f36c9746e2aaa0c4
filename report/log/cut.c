#include "report/log/cut.h"

#include "common/codes.h"
#include "records.h"
#include "report/catalog.h"
#include "report/log/writer.h"

struct cut {
	struct log_reader *reader;
	struct log_writer writer;
	struct record_snapshot mark;
};

static enum cut_result find_mark(struct cut *cut, uint64_t order)
{
	struct log_cursor cursor = log_cursor_at(cut->reader, TASK_STREAM);

	for (const uint64_t *record; (record = log_next(&cursor));) {
		if (record_type(*record) == TYPE_TASK_END)
			return CUT_TASK_IS_OVER;
		if (record_type(*record) == TYPE_SNAPSHOT &&
		    FACT_READ(SNAPSHOT, record, &cut->mark) && (uint64_t)cut->mark.order == order)
			return CUT_DONE;
	}
	return CUT_TOO_SOON;
}

static bool is_later(const struct cut *cut, const uint64_t *record)
{
	return *record & RECORD_TIMED && record[1] > cut->mark.instant;
}

/* Stacks and sites are named some time after they were taken. */
static bool keeps_fact(const struct cut *cut, const uint64_t *record)
{
	uint32_t type = record_type(*record);

	return !is_later(cut, record) || catalog_records[type].owner == OF_RUN || type == TYPE_SITE;
}

static void add_fact(struct cut *cut, struct fact fact)
{
	uint64_t record[RECORD_MAX_WORDS];

	fact_pack(record, fact_words(fact, RECORD_MAX_WORDS), fact, 0, cut->mark.instant);
	packer_add(cut->writer.packer, TASK_STREAM, 0, *record, record);
}

static void copy_facts(struct cut *cut)
{
	struct log_cursor cursor = log_cursor_at(cut->reader, TASK_STREAM);

	for (const uint64_t *record; (record = log_next(&cursor));)
		if (keeps_fact(cut, record))
			packer_add(cut->writer.packer, TASK_STREAM, 0, *record, record);
	add_fact(cut, FACT_CLOCK_PAIR(.host_ns = cut->mark.host_ns, .wall_ns = cut->mark.wall_ns));
	add_fact(cut, FACT_WINDOW(.is_open = false));
	add_fact(cut, FACT_CAPTURE_STOP(.reason = STOP_SNAPSHOT));
	add_fact(cut, FACT_NOTE(.severity = SEVERITY_INFO, .source = RECORD_NULL,
				.lost = RECORD_NULL, .code = "snapshot",
				.message = "this is a snapshot of a job that ran on"));
	add_fact(cut, FACT_TASK_END());
}

/* `last` is the serial number of the last event that is kept, and grows until one is too late. */
static void copy_late_record(struct cut *cut, const struct log_cursor *cursor,
			     const uint64_t *record, uint64_t *last)
{
	struct packer *packer = cut->writer.packer;
	uint64_t header = *record;
	uint64_t serial = cursor->serial - record_subject(header);

	if (header & RECORD_OPENS) {
		if (cursor->serial == *last + 1 && !is_later(cut, record))
			packer_add(packer, cursor->stream, (*last)++, header, record);
	} else if (header & RECORD_RAW) {
		if (keeps_fact(cut, record))
			packer_add(packer, cursor->stream, *last, header, record);
	} else if (record_type(header) == TYPE_FAR_END) {
		packer_add(packer, cursor->stream, *last, header, record);
	} else if (serial <= *last) {
		header = (uint32_t)header | (*last - serial) << 32;
		packer_add(packer, cursor->stream, *last, header, record);
	}
}

static void copy_events(struct cut *cut, uint32_t stream)
{
	const struct log_stream *chunks = &cut->reader->streams.items[stream];
	struct log_cursor cursor = log_cursor_at(cut->reader, stream);
	struct chunk_header header = {0};

	for (; cursor.next_chunk < cursor.end_chunk; cursor.next_chunk++) {
		off_t offset = chunks->chunks.items[cursor.next_chunk];

		if (!log_read_header(cut->reader, offset, &header) ||
		    header.ticks > cut->mark.instant)
			break;
		log_writer_copy_chunk(&cut->writer, cut->reader, offset, &header);
	}

	uint64_t last = header.serial;

	for (const uint64_t *record; (record = log_next(&cursor));)
		copy_late_record(cut, &cursor, record, &last);
}

enum cut_result log_cut(int from, int to, uint64_t order)
{
	struct cut cut = {.reader = log_reader_new(from, -1)};
	enum cut_result result = find_mark(&cut, order);

	if (result == CUT_DONE) {
		cut.writer = log_writer_new(to);
		copy_facts(&cut);
		for (uint32_t stream = 1; stream < cut.reader->streams.count; stream++)
			copy_events(&cut, stream);
		if (log_writer_finish(&cut.writer, cut.reader) < 0)
			result = CUT_FAILED;
	}
	log_reader_free(cut.reader);
	return result;
}
