#include "common/fact.h"

enum {
	LEAD_WORDS = 3, /* header, time, field count */
};

static const char cut_mark[] = "...";

static bool is_text(struct fact fact, uint32_t field)
{
	return fact.text_mask >> field & 1;
}

static const char *text_at(struct fact fact, uint32_t field)
{
	const char *text = NULL;

	if (is_text(fact, field))
		memcpy(&text, (const uint64_t *)fact.fields + field, sizeof(text));
	return text;
}

static size_t text_bytes_from(struct fact fact, uint32_t first, size_t most_each)
{
	size_t bytes = 0;

	for (uint32_t field = first; field < fact.field_count; field++) {
		const char *text = text_at(fact, field);

		if (text)
			bytes += strnlen(text, most_each - 1) + 1;
	}
	return bytes;
}

uint32_t fact_words(struct fact fact, uint32_t max_words)
{
	size_t bytes = text_bytes_from(fact, 0, (size_t)max_words * 8);
	size_t words = LEAD_WORDS + fact.field_count + (bytes + 7) / 8;

	return words < max_words ? (uint32_t)words : max_words;
}

void fact_pack(uint64_t *record, uint32_t words, struct fact fact, uint32_t image, uint64_t ticks)
{
	uint64_t *fields = record + LEAD_WORDS;
	char *next = (char *)(fields + fact.field_count);
	char *end = (char *)(record + words);

	record[0] = record_header(fact.tag, words, image);
	record[1] = ticks;
	record[2] = fact.field_count;
	if (fact.field_count)
		memcpy(fields, fact.fields, fact.field_count * sizeof(*fields));
	memset(next, 0, (size_t)(end - next));
	for (uint32_t field = 0; field < fact.field_count; field++) {
		const char *text = text_at(fact, field);

		if (!text)
			continue;
		/* Later texts keep room for their cut mark. */
		size_t room =
			(size_t)(end - next) - text_bytes_from(fact, field + 1, sizeof(cut_mark));
		size_t size = strnlen(text, room - 1) + 1;

		memcpy(next, text, size - 1);
		if (text[size - 1] && size >= sizeof(cut_mark))
			memcpy(next + size - sizeof(cut_mark), cut_mark, sizeof(cut_mark));
		fields[field] = size;
		next += size;
	}
}

bool fact_unpack(const uint64_t *record, struct fact fact)
{
	uint32_t words = record_words(record[0]);

	if (words < LEAD_WORDS || record[2] > words - LEAD_WORDS)
		return false;

	const uint64_t *fields = record + LEAD_WORDS;
	const char *next = (const char *)(fields + record[2]);
	const char *end = (const char *)(record + words);

	for (uint32_t field = 0; field < fact.field_count; field++) {
		uint64_t absent = is_text(fact, field) ? 0 : (uint64_t)RECORD_NULL;
		uint64_t value = field < record[2] ? fields[field] : absent;

		if (is_text(fact, field) && value) {
			if (value > (size_t)(end - next) || next[value - 1])
				return false;
			next += value;
			value = (uintptr_t)(next - value);
		}
		memcpy((uint64_t *)fact.fields + field, &value, sizeof(value));
	}
	return true;
}
