#include "report/log/unpacker.h"

#include <zstd.h>

#include "base/files.h"

enum {
	/* A damaged record may be read this far past a frame's end before that is noticed. */
	OVERRUN_BYTES = (RECORD_MAX_FIELDS + 3) * VARINT_MAX_BYTES,
};

struct unpacker {
	ZSTD_DCtx *zstd;
	struct chunk_history history;
	uint8_t packed[2 * CHUNK_MAX_BYTES];
	uint8_t body[CHUNK_MAX_BYTES + OVERRUN_BYTES];
	uint8_t times[CHUNK_MAX_BYTES + OVERRUN_BYTES];
	uint64_t records[CHUNK_MAX_WORDS];
};

struct unpacker *unpacker_new(void)
{
	/* Not zeroed: a short log uses little of its 3 MiB. */
	struct unpacker *unpacker = must_have(malloc(sizeof(*unpacker)));

	unpacker->zstd = must_have(ZSTD_createDCtx());
	return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->zstd);
	free(unpacker);
}

static bool unpack_records(struct unpacker *unpacker, const struct chunk_header *chunk,
			   const uint8_t *body_end, const uint8_t *times_end)
{
	struct chunk_history *history = &unpacker->history;
	const uint8_t *body = unpacker->body;
	const uint8_t *times = unpacker->times;
	uint64_t *record = unpacker->records;
	const uint64_t *end = record + chunk->words;
	uint32_t events = 0;

	chunk_history_reset(history);
	while (record < end && body < body_end && times <= times_end) {
		uint64_t header = history->shapes[*body];

		if (!*body++) {
			header = (uint32_t)take_varint(&body);
			chunk_history_reshape(history, (uint32_t)header);
		}
		if (!record_is_sound(header, (uint64_t)(end - record)))
			return false;

		uint32_t words = record_words(header);
		uint32_t lead = record_lead_words(header);
		uint64_t *fields = history->fields[record_type(header)];

		record[0] = header | take_varint(&body) << 32;
		if (header & RECORD_TIMED)
			record[1] = take_difference(&times, &history->ticks);
		if (header & RECORD_RAW) {
			size_t bytes = (words - lead) * sizeof(*record);

			if ((ptrdiff_t)bytes > body_end - body)
				return false;
			memcpy(record + lead, body, bytes);
			body += bytes;
		} else {
			for (uint32_t word = lead; word < words; word++)
				record[word] = take_difference(&body, &fields[word]);
		}
		events += !!(header & RECORD_OPENS);
		record += words;
	}
	return record == end && body == body_end && times == times_end && events == chunk->events;
}

const uint64_t *unpack_chunk(struct unpacker *unpacker, int file, off_t offset,
			     const struct chunk_header *header)
{
	if (!header->words ||
	    !read_at(file, unpacker->packed, chunk_bytes(header) - sizeof(*header),
		     offset + (off_t)sizeof(*header)))
		return NULL;

	size_t body = ZSTD_decompressDCtx(unpacker->zstd, unpacker->body, CHUNK_MAX_BYTES,
					  unpacker->packed, header->body_bytes);
	size_t times =
		ZSTD_decompressDCtx(unpacker->zstd, unpacker->times, CHUNK_MAX_BYTES,
				    unpacker->packed + header->body_bytes, header->time_bytes);

	if (ZSTD_isError(body) || ZSTD_isError(times))
		return NULL;
	memset(unpacker->body + body, 0, OVERRUN_BYTES);
	memset(unpacker->times + times, 0, OVERRUN_BYTES);
	if (!unpack_records(unpacker, header, unpacker->body + body, unpacker->times + times))
		return NULL;
	return unpacker->records;
}
