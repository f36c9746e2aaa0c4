/* The hot path: a thread writes a record into its own ring.
 *
 * The generated writers do enter, look up texts, reserve, fill, commit. In the usual case that
 * takes no lock, allocation or system call; whatever else is needed happens out of line, in
 * writer.c and texts.c. A failed reserve has counted the loss and left the writer.
 */
#pragma once

#include "collectors/core/collector.h"
#include "common/ring.h"

#define WRITER_INLINE static inline __attribute__((always_inline, unused))

struct text {
	const char *chars; /* may be NULL */
	bool is_constant;
};

/* A text whose bytes may have changed since its address was last seen. */
#define TEXT(chars) ((struct text){(chars), false})
/* A text that stays at its address, unchanged, for the life of the process. */
#define TEXT_CONSTANT(chars) ((struct text){(chars), true})

enum {
	CLAIM_AHEAD_BYTES = 1024,
	TEXT_HINT_BITS = 9,
	FIRST_TEXTS = 32,
	TEXT_ENTRY_BYTES = 72, /* of a text cache's memory, for each text that it can hold */
};

/* What was last found at an address. */
struct text_hint {
	const char *address;
	uint32_t id;
	uint32_t copy_offset;
};

/* The texts that this stream has defined lately. When full it starts afresh: larger up to a limit,
 * so that a program which makes up names for ever needs no more memory. */
struct text_cache {
	struct text_hint hints[2][1 << TEXT_HINT_BITS]; /* indexed by is_constant first */
	char *copies;
	uint32_t *offsets; /* by entry */
	uint16_t *index;   /* by hash: an entry's number plus 1 */
	uint32_t capacity; /* in entries; 0 before the first text */
	uint32_t count;
	uint32_t used_bytes;
	uint32_t earlier_count; /* of texts defined before the first entry */
	uint32_t first_memory[FIRST_TEXTS * (TEXT_ENTRY_BYTES / sizeof(uint32_t))];
};

/* One thread's private state. All zeros is a writer without a ring, which is what a forked
 * child finds. */
struct writer {
	uint64_t head;
	uint64_t limit; /* a record that would end past this takes the slow path */
	struct ring_buffer buffer;
	struct ring *ring;
	event_ref last_event;
	bool busy; /* set from enter to commit, against a signal handler that records too */

	bool text_lost;
	bool ring_failed;
	bool announced;
	uint64_t wake_at;	 /* the head at which the recorder is woken next */
	uint64_t stuck_tail;	 /* the tail, plus 1, at which waiting was given up */
	int64_t retry_growth_ns; /* 0 unless the ring has failed to grow */
	struct writer *next_idle;
	struct text_cache texts;
};

/* What a record is, which decides its fate in a full ring. */
enum need {
	NEED_EVENT,
	NEED_TEXT,
	NEED_PART,
	NEED_FACT,
};

EXPORTED extern FAST_THREAD_LOCAL struct writer *trace_core_writer;

EXPORTED struct writer *trace_core_enter_slowly(enum need need);
EXPORTED bool trace_core_make_room(struct writer *writer, uint32_t words, enum need need);
EXPORTED uint32_t trace_core_find_text(struct writer *writer, struct text text);
/* Counts an event that its source could not record, from a signal handler. */
EXPORTED void trace_core_count_dropped(void);
EXPORTED void trace_core_end_far(event_ref event, uint64_t ticks);

WRITER_INLINE struct writer *writer_enter(enum need need)
{
	struct writer *writer = trace_core_writer;

	if (unlikely(!writer || writer->busy))
		return trace_core_enter_slowly(need);
	writer->busy = true;
	atomic_signal_fence(memory_order_seq_cst);
	return writer;
}

WRITER_INLINE void writer_leave(struct writer *writer)
{
	atomic_signal_fence(memory_order_seq_cst);
	writer->busy = false;
}

WRITER_INLINE struct writer *writer_enter_event(void)
{
	return likely(capture_is_on()) ? writer_enter(NEED_EVENT) : NULL;
}

/* A `complete` record tells of the past, so its source decides whether capture was on. */
WRITER_INLINE struct writer *writer_enter_late(void)
{
	return writer_enter(NEED_EVENT);
}

/* Whether a record of this thread can name `event` by its distance. */
WRITER_INLINE bool event_is_near(event_ref event)
{
	const struct writer *writer = trace_core_writer;

	return event && writer && writer->last_event - event <= UINT32_MAX;
}

WRITER_INLINE struct writer *writer_enter_part(event_ref event)
{
	return likely(event_is_near(event)) ? writer_enter(NEED_PART) : NULL;
}

WRITER_INLINE uint32_t writer_distance(const struct writer *writer, event_ref event)
{
	return (uint32_t)(writer->last_event - event);
}

WRITER_INLINE struct text_hint *writer_hint(struct writer *writer, struct text text)
{
	uint64_t spread = (uintptr_t)text.chars * UINT64_C(0x9e3779b97f4a7c15);

	return &writer->texts.hints[text.is_constant][spread >> (64 - TEXT_HINT_BITS)];
}

/* The text's id in this stream. If it cannot be defined, the next reserve fails. */
WRITER_INLINE uint32_t writer_text(struct writer *writer, struct text text)
{
	if (!text.chars)
		return 0;

	const struct text_hint *hint = writer_hint(writer, text);

	if (likely(hint->address == text.chars &&
		   (text.is_constant ||
		    strcmp(text.chars, writer->texts.copies + hint->copy_offset) == 0)))
		return hint->id;
	return trace_core_find_text(writer, text);
}

WRITER_INLINE uint64_t *writer_position(struct writer *writer)
{
	uint64_t *position = writer->buffer.words + (writer->head & writer->buffer.mask);

	if (!position)
		__builtin_unreachable(); /* spares the callers of writer_reserve() their test */
	return position;
}

/* Asks for a line that is about to be written, and that another core may hold. */
WRITER_INLINE void prefetch_for_writing(const void *address)
{
#if defined(__x86_64__)
	/* The builtin gives this instruction only with -mprfchw. */
	__asm__("prefetchw (%0)" : : "r"(address));
#else
	__builtin_prefetch(address, 1);
#endif
}

/* For a source whose events lie too far apart for the processor to see a pattern in them. */
WRITER_INLINE void writer_prefetch(void)
{
	const struct writer *writer = trace_core_writer;

	if (writer && writer->ring)
		prefetch_for_writing(writer->buffer.words +
				     ((writer->head + 16) & writer->buffer.mask));
}

/* The recorder's core holds the lines that it has read. A store to one takes long to land, and the
 * program's next atomic operation waits for it. So they are claimed ahead of time. */
WRITER_INLINE uint64_t *writer_claim_ahead(uint64_t *position)
{
#if defined(__x86_64__)
	__asm__ volatile("prefetchw %c1(%0)" : : "r"(position), "i"(CLAIM_AHEAD_BYTES));
#else
	__builtin_prefetch((char *)position + CLAIM_AHEAD_BYTES, 1);
#endif
	return position;
}

WRITER_INLINE uint64_t *writer_reserve(struct writer *writer, uint32_t words, enum need need)
{
	if (unlikely(writer->head + words > writer->limit) &&
	    !trace_core_make_room(writer, words, need)) {
		writer_leave(writer);
		return NULL;
	}
	return writer_claim_ahead(writer_position(writer));
}

/* For callers that have both at hand: after a store to the ring, the compiler would load them
 * again. */
WRITER_INLINE void writer_publish_to(struct writer *writer, struct ring *ring, uint64_t head)
{
	writer->head = head;
	/* Pairs with the acquire in stream_drain(): whoever sees this head sees the record. */
	atomic_store_explicit(&ring->head, head, memory_order_release);
}

WRITER_INLINE void writer_publish(struct writer *writer, uint32_t words)
{
	writer_publish_to(writer, writer->ring, writer->head + words);
}

WRITER_INLINE void writer_commit(struct writer *writer, uint32_t words)
{
	writer_publish(writer, words);
	writer_leave(writer);
}

WRITER_INLINE event_ref writer_commit_event(struct writer *writer, uint32_t words)
{
	struct ring *ring = writer->ring;
	uint64_t head = writer->head + words;
	event_ref event = ++writer->last_event;

	/* Relaxed: it is read only to count the loss after the recorder died. */
	atomic_store_explicit(&ring->last_event, event, memory_order_relaxed);
	writer_publish_to(writer, ring, head);
	writer_leave(writer);
	return event;
}

/* Ends an event that any thread of this process began. */
WRITER_INLINE void event_end_at(event_ref event, uint64_t ticks)
{
	if (unlikely(!event_is_near(event))) {
		trace_core_end_far(event, ticks);
		return;
	}

	struct writer *writer = writer_enter(NEED_PART);
	uint64_t *record = writer ? writer_reserve(writer, 2, NEED_PART) : NULL;

	if (unlikely(!record))
		return;

	uint64_t head = writer->head + 2;

	record[0] = record_header(TAG_END, 2, writer_distance(writer, event));
	record[1] = ticks;
	writer_publish_to(writer, writer->ring, head);
	writer_leave(writer);
}

/* Ends an event now. 0, the event that was not recorded, is ignored. */
WRITER_INLINE void event_end(event_ref event)
{
	if (likely(event))
		event_end_at(event, ticks_now());
}

/* Whether this thread has begun no event since `event`. */
WRITER_INLINE bool event_is_latest(event_ref event)
{
	return event && trace_core_writer && trace_core_writer->last_event == event;
}

/* The same as event_fold() for an earlier event of this thread, at the cost of a record. */
WRITER_INLINE void event_recount(event_ref event, uint64_t count, uint64_t ticks)
{
	struct writer *writer = writer_enter_part(event);
	uint64_t *record = writer ? writer_reserve(writer, 3, NEED_PART) : NULL;

	if (!record)
		return;
	record[0] = record_header(TAG_FOLD, 3, writer_distance(writer, event));
	record[1] = ticks;
	record[2] = count;
	writer_commit(writer, 3);
}

/* Makes this thread's latest event, which has ended, stand for `count` calls, the last of which
 * ended at `ticks`. It writes no record, so a polling loop fills neither ring nor log. */
WRITER_INLINE void event_fold(event_ref event, uint64_t count, uint64_t ticks)
{
	struct writer *writer = trace_core_writer;
	struct ring *ring = writer->ring;

	/* Released in this order for the acquires in stream_report(), which may see a count that
	 * is one call behind the end, but never another event's. */
	atomic_store_explicit(&ring->fold_end_ticks, ticks, memory_order_release);
	atomic_store_explicit(&ring->fold_count, count, memory_order_release);
	atomic_store_explicit(&ring->fold_event, event, memory_order_release);
	writer->limit = 0;
}
