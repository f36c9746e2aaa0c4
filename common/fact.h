/* Facts: rare records that carry their texts with them, and so can be read on their own.
 *
 * After the header and the time come the number of fields, the fields, and the texts with
 * their NULs. A text field holds its size in bytes, or 0 for NULL. Nothing here allocates.
 */
#pragma once

#include <stddef.h>

#include "common/record.h"

/* Made by the generated FACT_ macros: FACT_NOTE(.code = "...", ...). */
struct fact {
	uint32_t tag;
	uint32_t field_count;
	uint64_t text_mask; /* bit N: field N is a `const char *` */
	void *fields;	    /* a generated struct record_NAME: one word a field */
};

/* The words that fact_pack() fills when it has `max_words` at most. */
uint32_t fact_words(struct fact fact, uint32_t max_words);

/* Fills exactly `words` words. Texts that do not fit end in "...". */
void fact_pack(uint64_t *record, uint32_t words, struct fact fact, uint32_t image, uint64_t ticks);

/* Fills fact.fields from a record, with texts that point into it. Fields that the writer did
 * not know are NULL. Returns false for a malformed record. */
bool fact_unpack(const uint64_t *record, struct fact fact);

/* Unpacks a record into `*into`, a generated struct: FACT_READ(NOTE, record, &note). */
#define FACT_READ(NAME, record, into) fact_unpack(record, FACT_AT_##NAME(into))
