#include "report/log/reader.h"

#include <sys/stat.h>

#include "base/files.h"
#include "report/log/unpacker.h"

enum {
	MAX_STREAMS = 1 << (64 - EVENT_SERIAL_BITS),
};

bool file_is_log(int file)
{
	uint32_t magic;

	return read_at(file, &magic, sizeof(magic), 0) && magic == CHUNK_MAGIC;
}

bool log_read_header(const struct log_reader *reader, off_t offset, struct chunk_header *header)
{
	return read_at(reader->file, header, sizeof(*header), offset) &&
	       header->magic == CHUNK_MAGIC && header->check == chunk_check(header) &&
	       header->stream < MAX_STREAMS && header->words <= CHUNK_MAX_WORDS &&
	       header->events <= header->words &&
	       header->serial < UINT64_C(1) << EVENT_SERIAL_BITS &&
	       chunk_bytes(header) <= 2 * (size_t)CHUNK_MAX_BYTES;
}

static bool index_chunk(struct log_reader *reader, const struct chunk_header *header)
{
	if (header->stream > reader->streams.count + LOG_MAX_NUMBER_GAP)
		return false;
	if (header->stream >= reader->streams.count) {
		vector_reserve(&reader->streams, header->stream + 1);
		reader->streams.count = header->stream + 1;
	}

	struct log_stream *stream = &reader->streams.items[header->stream];

	if (!header->serial && stream->last_serial) {
		reader->events -= stream->events;
		stream->chunks.count = stream->runs.count = 0;
		stream->last_serial = stream->events = stream->words = 0;
	}
	if (header->serial < stream->last_serial)
		return false;
	*vector_push(&stream->chunks) = reader->good_bytes;
	stream->last_serial = header->serial + header->events;
	stream->events += header->events;
	stream->words += header->words;
	reader->events += header->events;
	if (!header->events)
		return true;
	if (!stream->runs.count ||
	    stream->runs.items[stream->runs.count - 1].last != header->serial)
		vector_push(&stream->runs)->first = header->serial + 1;
	stream->runs.items[stream->runs.count - 1].last = stream->last_serial;
	return true;
}

struct log_reader *log_reader_new(int file, off_t bytes)
{
	struct log_reader *reader = allocate(1, sizeof(*reader));
	struct chunk_header header;
	struct stat status;

	reader->file = file;
	reader->file_bytes = bytes < 0 && fstat(file, &status) == 0 ? status.st_size : bytes;
	reader->unpacker = unpacker_new();
	*vector_push(&reader->streams) = (struct log_stream){0};
	while (reader->good_bytes + (off_t)sizeof(header) <= reader->file_bytes) {
		reader->damaged = !log_read_header(reader, reader->good_bytes, &header);
		if (reader->damaged ||
		    reader->good_bytes + (off_t)chunk_bytes(&header) > reader->file_bytes)
			break;
		reader->damaged = !index_chunk(reader, &header);
		if (reader->damaged)
			break;
		reader->good_bytes += (off_t)chunk_bytes(&header);
	}
	return reader;
}

void log_reader_free(struct log_reader *reader)
{
	vector_for_each(stream, &reader->streams) {
		free(stream->chunks.items);
		free(stream->runs.items);
	}
	free(reader->streams.items);
	unpacker_free(reader->unpacker);
	free(reader);
}

static int compare_with_run(const void *key, const void *item)
{
	uint64_t serial = *(const uint64_t *)key;
	const struct serial_run *run = item;

	return (serial > run->last) - (serial < run->first);
}

bool log_has_event(const struct log_reader *reader, event_ref event)
{
	uint64_t serial = event_serial(event);

	if (event_stream(event) >= reader->streams.count)
		return false;

	const struct log_stream *stream = &reader->streams.items[event_stream(event)];

	return stream->runs.count && bsearch(&serial, stream->runs.items, stream->runs.count,
					     sizeof(*stream->runs.items), compare_with_run);
}

bool log_is_sound(struct log_reader *reader, off_t bytes)
{
	struct chunk_header header;

	for (off_t offset = 0; offset < bytes; offset += (off_t)chunk_bytes(&header))
		if (!log_read_header(reader, offset, &header) ||
		    !unpack_chunk(reader->unpacker, reader->file, offset, &header))
			return false;
	return true;
}

struct log_cursor log_cursor_at(struct log_reader *reader, uint32_t stream)
{
	return (struct log_cursor){.reader = reader,
				   .stream = stream,
				   .end_chunk = reader->streams.items[stream].chunks.count};
}

bool log_cursor_refill(struct log_cursor *cursor)
{
	struct log_reader *reader = cursor->reader;
	struct chunk_header header;

	while (cursor->next_chunk < cursor->end_chunk) {
		off_t offset =
			reader->streams.items[cursor->stream].chunks.items[cursor->next_chunk++];
		const uint64_t *records = NULL;

		if (log_read_header(reader, offset, &header))
			records = unpack_chunk(reader->unpacker, reader->file, offset, &header);
		if (records) {
			cursor->next = records;
			cursor->end = records + header.words;
			cursor->serial = header.serial;
			return true;
		}
		reader->damaged = true;
		if (cursor->stream != TASK_STREAM)
			cursor->next_chunk = cursor->end_chunk;
	}
	return false;
}
