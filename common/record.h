/* The layout of a record, in a ring and in a decoded chunk of a log.
 *
 * A record is a run of 64-bit words. The first is its header:
 *
 *	bits  0-7	type, as declared in a records.def file
 *	bits  8-15	flags, so that the recorder can pack a type that it does not know
 *	bits 16-31	length in words, header included
 *	bits 32-63	subject, whose meaning follows from the type's form (docs/records.md)
 *
 * A timed record has its ticks in the second word. Then come the fields, a word each.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum record_flag {
	RECORD_TIMED = 1 << 8,
	/* Starts an event, which takes the stream's next serial number. */
	RECORD_OPENS = 1 << 9,
	/* The words after the time hold bytes, so differences would not pack them. */
	RECORD_RAW = 1 << 10,
};

enum {
	RECORD_TYPES = 256,
	RECORD_MAX_FIELDS = 40,
	/* Before the fields of a `complete` record: header, start, duration and tid. */
	COMPLETE_LEAD_WORDS = 4,
	/* A longer text is cut, visibly, and the cut is reported. */
	TEXT_MAX_BYTES = 32 * 1024,
	RECORD_MAX_WORDS = TEXT_MAX_BYTES / 8 + 2 * RECORD_MAX_FIELDS,
	/* A stream numbers its texts below this, and reuses the numbers. 0 is no text. */
	TEXT_IDS = 2 * 4096 + 1,
};

/* In an int field, this becomes SQL's NULL. */
#define RECORD_NULL INT64_MIN

/* Names one event within a task: its stream, then its serial number from 1. 0 is no event. */
typedef uint64_t event_ref;

enum {
	EVENT_SERIAL_BITS = 40,
};

static inline event_ref event_ref_make(uint32_t stream, uint64_t serial)
{
	return (uint64_t)stream << EVENT_SERIAL_BITS | serial;
}

static inline uint32_t event_stream(event_ref event)
{
	return (uint32_t)(event >> EVENT_SERIAL_BITS);
}

static inline uint64_t event_serial(event_ref event)
{
	return event & ((UINT64_C(1) << EVENT_SERIAL_BITS) - 1);
}

/* `tag` is a type with its flags: one of the generated TAG_ constants. */
static inline uint64_t record_header(uint32_t tag, uint32_t words, uint32_t subject)
{
	return tag | words << 16 | (uint64_t)subject << 32;
}

/* The header of an end that holds nothing but its time, without its subject. */
#define USUAL_END record_header(TAG_END, 2, 0)

static inline uint32_t record_type(uint64_t header)
{
	return header & 0xff;
}

static inline uint32_t record_words(uint64_t header)
{
	return (header >> 16) & 0xffff;
}

static inline uint32_t record_subject(uint64_t header)
{
	return (uint32_t)(header >> 32);
}

/* How many words come before the fields. */
static inline uint32_t record_lead_words(uint64_t header)
{
	return header & RECORD_TIMED ? 2 : 1;
}

/* Whether a header from a ring or a file describes a record that fits in `available` words. */
static inline bool record_is_sound(uint64_t header, uint64_t available)
{
	uint32_t words = record_words(header);
	uint32_t most = header & RECORD_RAW ? RECORD_MAX_WORDS : RECORD_MAX_FIELDS;

	return record_type(header) && words >= record_lead_words(header) && words <= most &&
	       words <= available;
}

static inline uint64_t word_from_real(double value)
{
	uint64_t word;

	memcpy(&word, &value, sizeof(word));
	return word;
}

static inline double real_from_word(uint64_t word)
{
	double value;

	memcpy(&value, &word, sizeof(value));
	return value;
}
