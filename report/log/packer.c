#include "report/log/packer.h"

#include <endian.h>
#include <sys/param.h>

#include "records.h"

enum {
	PREFETCH_WORDS = 128, /* the records may lie in the cache of another core */
	LEVEL = 1,
	/* Times are mostly noise. Searching them takes as long as all the rest of packing, to save
	 * a byte an event, which is not worth it while events come by the thousand. */
	HASTY_LEVEL = -20000,
	HASTY_WORDS = CHUNK_MAX_WORDS / 8,
};

struct packer *packer_new(void)
{
	struct packer *packer = must_have(malloc(sizeof(*packer)));

	memset(packer, 0, offsetof(struct packer, body));
	packer->zstd = must_have(ZSTD_createCCtx());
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

/* The ends of the open chunk. A copy of them stays in registers, which the packer's own fields do
 * not: the compiler must assume that each byte that is written changes them. */
struct chunk_end {
	uint8_t *body;
	uint8_t *times;
	uint64_t ticks;
	uint64_t latest_ticks;
	uint32_t events;
};

static inline struct chunk_end end_of(struct packer *packer)
{
	return (struct chunk_end){packer->body + packer->body_bytes,
				  packer->times + packer->time_bytes, packer->history.ticks,
				  packer->open.ticks, packer->open.events};
}

static inline void move_end(struct packer *packer, struct chunk_end end, uint32_t added_words)
{
	packer->body_bytes = (size_t)(end.body - packer->body);
	packer->time_bytes = (size_t)(end.times - packer->times);
	packer->history.ticks = end.ticks;
	packer->open.ticks = end.latest_ticks;
	packer->open.events = end.events;
	packer->open.words += added_words;
}

/* Whether a time takes one byte or two is a matter of chance, so no branch asks. */
static inline void put_ticks(struct chunk_end *end, uint64_t ticks)
{
	uint64_t step = zigzag((int64_t)(ticks - end->ticks));

	end->ticks = ticks;
	end->latest_ticks = ticks > end->latest_ticks ? ticks : end->latest_ticks;
	if (__builtin_expect(step >= 1 << 14, 0)) {
		end->times = put_varint(end->times, step);
		return;
	}

	/* In sums alone: a comparison made gcc pass the flag through memory. */
	uint64_t has_two = (step + (1 << 14) - 0x80) >> 14;
	uint16_t bytes = htole16((uint16_t)(step + (step & ~0x7f) + (has_two << 7)));

	memcpy(end->times, &bytes, sizeof(bytes));
	end->times += 1 + has_two;
}

/* All that follows a record's type. */
static inline __attribute__((always_inline)) void
put_record(struct chunk_end *end, uint64_t *earlier_fields, uint64_t header, const uint64_t *record)
{
	size_t words = record_words(header);
	size_t lead = record_lead_words(header);
	uint8_t *out = put_varint(end->body, record_subject(header));

	end->events += !!(header & RECORD_OPENS);
	if (header & RECORD_TIMED)
		put_ticks(end, record[1]);
	if (header & RECORD_RAW)
		out = mempcpy(out, record + lead, (words - lead) * sizeof(*record));
	else
		for (size_t word = lead; word < words; word++)
			out = put_difference(out, record[word], &earlier_fields[word]);
	end->body = out;
}

void packer_add(struct packer *packer, uint32_t stream, uint64_t serial, uint64_t header,
		const uint64_t *record)
{
	const struct chunk_header *open = &packer->open;
	struct chunk_history *history = &packer->history;
	uint32_t words = record_words(header);
	uint32_t type = record_type(header);

	if (!open->words || open->stream != stream || packer_serial(packer) != serial ||
	    open->words + words > CHUNK_MAX_WORDS)
		open_chunk(packer, stream, serial);

	struct chunk_end end = end_of(packer);

	if (history->shapes[type] == (uint32_t)header) {
		*end.body++ = (uint8_t)type;
	} else {
		*end.body++ = 0;
		end.body = put_varint(end.body, (uint32_t)header);
		chunk_history_reshape(history, (uint32_t)header);
	}
	put_record(&end, history->fields[type], header, record);
	move_end(packer, end, words);
}

uint32_t packer_add_familiar(struct packer *packer, const uint64_t *records, uint64_t words,
			     const uint16_t prices[RECORD_TYPES], int64_t *allowance)
{
	struct chunk_history *history = &packer->history;
	struct chunk_end end = end_of(packer);
	const uint64_t *record = records;
	const uint64_t *limit = records + MIN(words, CHUNK_MAX_WORDS - packer->open.words);
	int64_t left = *allowance;
	bool has_ends = history->shapes[TYPE_END] == USUAL_END;

	while (record < limit && left > 0) {
		uint64_t header = *(const volatile uint64_t *)record;
		uint32_t type = record_type(header);

		/* A shape that the chunk has seen is a sound one, but for the 0 of an unseen type.
		 */
		if (history->shapes[type] != (uint32_t)header || !type || header & RECORD_RAW ||
		    record + record_words(header) > limit)
			break;
		__builtin_prefetch(record + PREFETCH_WORDS);
		*end.body++ = (uint8_t)type;
		put_record(&end, history->fields[type], header, record);
		record += record_words(header);
		left -= prices[type];

		/* Half of all records are an end that follows its beginning, and need less
		 * checking. */
		if (has_ends && left > 0 && limit - record >= 2 && *record == USUAL_END) {
			*end.body++ = TYPE_END;
			put_record(&end, history->fields[TYPE_END], USUAL_END, record);
			record += record_words(USUAL_END);
			left -= prices[TYPE_END];
		}
	}
	*allowance = left;
	move_end(packer, end, (uint32_t)(record - records));
	return (uint32_t)(record - records);
}

void packer_add_fact(struct packer *packer, uint32_t stream, uint64_t serial, uint32_t image,
		     uint64_t ticks, struct fact fact)
{
	uint64_t record[RECORD_MAX_WORDS];

	fact_pack(record, fact_words(fact, RECORD_MAX_WORDS), fact, image, ticks);
	packer_add(packer, stream, serial, *record, record);
}

static uint32_t add_frame(struct packer *packer, const uint8_t *bytes, size_t size, int level)
{
	size_t most = ZSTD_compressBound(size);

	vector_reserve(&packer->sealed, packer->sealed.count + most);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, level);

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
	open->body_bytes = add_frame(packer, packer->body, packer->body_bytes, LEVEL);
	open->time_bytes = add_frame(packer, packer->times, packer->time_bytes,
				     open->words < HASTY_WORDS ? LEVEL : HASTY_LEVEL);
	open->check = chunk_check(open);
	memcpy(packer->sealed.items + start, open, sizeof(*open));
	open->words = 0;
}
