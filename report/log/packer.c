#include "report/log/packer.h"

struct packer *packer_new(void)
{
	struct packer *packer = must_have(malloc(sizeof(*packer)));

	memset(packer, 0, offsetof(struct packer, body));
	packer->zstd = must_have(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
	return packer;
}

void packer_free(struct packer *packer)
{
	ZSTD_freeCCtx(packer->zstd);
	free(packer->sealed.items);
	free(packer);
}

static void open_chunk(struct packer *packer, uint32_t stream, uint64_t serial)
{
	packer_seal(packer);
	packer->open =
		(struct chunk_header){.magic = CHUNK_MAGIC, .stream = stream, .serial = serial};
	packer->body_bytes = 0;
	packer->time_bytes = 0;
	chunk_history_reset(&packer->history);
}

void packer_add(struct packer *packer, uint32_t stream, uint64_t serial, uint64_t header,
		const uint64_t *record)
{
	struct chunk_header *open = &packer->open;
	struct chunk_history *history = &packer->history;
	uint32_t words = record_words(header);
	uint32_t type = record_type(header);
	uint32_t lead = record_lead_words(header);

	if (!open->words || open->stream != stream || open->serial + open->events != serial ||
	    open->words + words > CHUNK_MAX_WORDS)
		open_chunk(packer, stream, serial);
	open->words += words;
	open->events += !!(header & RECORD_OPENS);
	if (header & RECORD_TIMED) {
		uint8_t *times = packer->times + packer->time_bytes;

		packer->time_bytes +=
			(size_t)(put_difference(times, record[1], &history->ticks) - times);
		if (history->ticks > open->ticks)
			open->ticks = history->ticks;
	}

	uint8_t *out = packer->body + packer->body_bytes;

	if (history->shapes[type] == (uint32_t)header) {
		*out++ = (uint8_t)type;
	} else {
		*out++ = 0;
		out = put_varint(out, (uint32_t)header);
		chunk_history_reshape(history, (uint32_t)header);
	}
	out = put_varint(out, record_subject(header));
	if (header & RECORD_RAW)
		out = mempcpy(out, record + lead, (words - lead) * sizeof(*record));
	else
		for (uint32_t word = lead; word < words; word++)
			out = put_difference(out, record[word], &history->fields[type][word]);
	packer->body_bytes = (size_t)(out - packer->body);
}

static uint32_t add_frame(struct packer *packer, const uint8_t *bytes, size_t size)
{
	size_t most = ZSTD_compressBound(size);

	vector_reserve(&packer->sealed, packer->sealed.count + most);

	size_t packed = ZSTD_compress2(packer->zstd, packer->sealed.items + packer->sealed.count,
				       most, bytes, size);

	/* With room for the bound, it fails only for want of memory. */
	must_have(ZSTD_isError(packed) ? NULL : packer);
	packer->sealed.count += packed;
	return (uint32_t)packed;
}

void packer_seal(struct packer *packer)
{
	struct chunk_header *open = &packer->open;
	size_t start = packer->sealed.count;

	if (!open->words)
		return;
	packer->sealed.count += sizeof(*open);
	open->body_bytes = add_frame(packer, packer->body, packer->body_bytes);
	open->time_bytes = add_frame(packer, packer->times, packer->time_bytes);
	open->check = chunk_check(open);
	memcpy(packer->sealed.items + start, open, sizeof(*open));
	open->words = 0;
}
