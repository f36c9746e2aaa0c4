/* The slow path of writing: a first record, waking the recorder, and a full buffer. */
#include "collectors/core/writer.h"

#include <errno.h>
#include <sys/prctl.h>

#include "collectors/core/process.h"
#include "collectors/core/thread.h"
#include "common/futex.h"

enum {
	/* Room for what this file writes ahead of the caller's record: a thread, a fold, a stall.
	 */
	OWN_WORDS = 24,
};

#define RECORDER_CHECK_NS (50 * NS_PER_MS)

FAST_THREAD_LOCAL struct writer *trace_core_writer;

static void count_loss(struct ring *ring, enum need need)
{
	if (need == NEED_TEXT)
		return; /* its event is counted */
	if (!ring) {
		atomic_fetch_add(need == NEED_EVENT ? &program.session->ringless_events
						    : &program.session->lost_facts,
				 1);
		return;
	}

	uint64_t now = ticks_now();

	/* Relaxed: these are only counts, and the last reading is after the thread's end. */
	if (!atomic_load_explicit(&ring->first_drop_ticks, memory_order_relaxed))
		atomic_store_explicit(&ring->first_drop_ticks, now, memory_order_relaxed);
	atomic_store_explicit(&ring->last_drop_ticks, now, memory_order_relaxed);
	atomic_fetch_add_explicit(need == NEED_EVENT ? &ring->dropped_events : &ring->dropped_parts,
				  1, memory_order_relaxed);
}

void trace_core_count_dropped(void)
{
	if (!thread_is_making_buffer)
		count_loss(trace_core_writer ? trace_core_writer->ring : NULL, NEED_EVENT);
}

struct writer *trace_core_enter_slowly(enum need need)
{
	int saved_errno = errno;

	if (!program.is_traced)
		return NULL;
	if (!trace_core_writer)
		thread_take_writer();
	errno = saved_errno;

	struct writer *writer = trace_core_writer;

	if (!writer || writer->busy) {
		count_loss(writer ? writer->ring : NULL, need);
		return NULL;
	}
	writer->busy = true;
	atomic_signal_fence(memory_order_seq_cst);
	return writer;
}

/* New events leave an eighth of the ring to the ends and details of those already begun. */
static uint64_t room_end(const struct writer *writer, enum need need)
{
	uint64_t kept_back =
		need == NEED_EVENT || need == NEED_TEXT ? (writer->buffer.mask + 1) / 8 : 0;

	return ring_room_end(writer->ring, &writer->buffer) - kept_back - OWN_WORDS;
}

static bool has_room(const struct writer *writer, uint32_t words, enum need need)
{
	return writer->head + words <= room_end(writer, need);
}

/* Whether a record would fit in the buffer if that were empty. */
static bool can_hold(const struct writer *writer, uint32_t words)
{
	return words + OWN_WORDS <= writer->buffer.mask - writer->buffer.mask / 8;
}

static bool may_wait(const struct writer *writer, enum need need)
{
	const struct session *session = program.session;

	return (need == NEED_FACT || !session->settings.drop_when_full) &&
	       !atomic_load(&session->recorder_gone) &&
	       writer->stuck_tail != atomic_load(&writer->ring->tail) + 1;
}

static bool await_room(struct writer *writer, uint32_t words, enum need need, uint64_t start)
{
	struct ring *ring = writer->ring;
	int64_t deadline_ns = host_ns() + STALL_LIMIT_NS;

	for (;;) {
		/* Sequentially consistent, as is the recorder's store of the tail and load of this
		 * flag: one of us sees the other. */
		atomic_store(&ring->waiting, 1);
		if (has_room(writer, words, need))
			return true;
		if (session_recorder_is_gone(program.session))
			return false;
		if (host_ns() > deadline_ns) {
			writer->stuck_tail = atomic_load(&ring->tail) + 1;
			session_post(program.session, ring->image,
				     FACT_STALL(.tid = syscall(SYS_gettid), .start = start));
			return false;
		}
		ring_call_recorder(program.session, ring);
		futex_wait(&ring->waiting, 1, RECORDER_CHECK_NS);
	}
}

static void write_fact(struct writer *writer, uint32_t words, struct fact fact)
{
	fact_pack(writer_position(writer), words, fact, writer->ring->image, ticks_now());
	writer_publish(writer, words);
}

static void write_own_fact(struct writer *writer, struct fact fact)
{
	write_fact(writer, fact_words(fact, OWN_WORDS), fact);
}

static void write_fold(struct writer *writer)
{
	struct ring *ring = writer->ring;
	uint64_t *record = writer_position(writer);

	record[0] = record_header(TAG_FOLD, 3, writer_distance(writer, ring->fold_event));
	record[1] = ring->fold_end_ticks;
	record[2] = ring->fold_count;
	writer_publish(writer, 3);
	atomic_store_explicit(&ring->fold_event, 0, memory_order_release);
}

static void announce_thread(struct writer *writer)
{
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	write_own_fact(writer, FACT_THREAD(.tid = syscall(SYS_gettid), .name = name));
	writer->announced = true;
}

static void wake_recorder_in_time(struct writer *writer, uint32_t words)
{
	if (writer->head + words <= writer->wake_at)
		return;
	/* Each waking costs as much as some hundred events, but a late one may cost a loss. */
	writer->wake_at = writer->head + words +
			  writer->buffer.mask / (program.session->settings.drop_when_full ? 4 : 2);
	if (writer->retry_growth_ns || ring_is_large(program.session, &writer->buffer))
		ring_call_recorder(program.session, writer->ring);
}

static bool make_room(struct writer *writer, uint32_t words, enum need need)
{
	uint64_t stall_start = 0;

	if (!writer->ring && !thread_create_ring(writer))
		return false;
	wake_recorder_in_time(writer, words);
	/* A large buffer is full only because the recorder is behind. */
	if (!has_room(writer, words, need) && ring_is_large(program.session, &writer->buffer))
		stall_start = ticks_now();
	if (!has_room(writer, words, need) &&
	    !thread_grow_ring(writer, words + OWN_WORDS, !can_hold(writer, words))) {
		stall_start = ticks_now();
		if (!can_hold(writer, words) || !may_wait(writer, need) ||
		    !await_room(writer, words, need, stall_start))
			return false;
	}
	if (atomic_load_explicit(&writer->ring->fold_event, memory_order_relaxed))
		write_fold(writer);
	if (!writer->announced)
		announce_thread(writer);
	if (stall_start)
		write_own_fact(writer,
			       FACT_STALL(.tid = syscall(SYS_gettid), .start = stall_start));

	uint64_t end = room_end(writer, NEED_EVENT);

	writer->limit = end < writer->wake_at ? end : writer->wake_at;
	return true;
}

bool trace_core_make_room(struct writer *writer, uint32_t words, enum need need)
{
	int saved_errno = errno;
	bool made = !writer->text_lost && make_room(writer, words, need);

	if (!made) {
		count_loss(writer->ring, need);
		writer->text_lost = need == NEED_TEXT;
		writer->limit = 0;
	}
	errno = saved_errno;
	return made;
}

void trace_core_end_far(event_ref event, uint64_t ticks)
{
	if (!program.is_traced || !process->first_stream ||
	    event_stream(event) < process->first_stream)
		return;

	struct writer *writer = writer_enter(NEED_PART);
	uint64_t *record = writer ? writer_reserve(writer, 3, NEED_PART) : NULL;

	if (!record)
		return;
	record[0] = record_header(TAG_FAR_END, 3, 0);
	record[1] = ticks;
	record[2] = event;
	writer_commit(writer, 3);
}

void trace_core_record(struct fact fact)
{
	uint32_t words = fact_words(fact, RECORD_MAX_WORDS);
	struct writer *writer = writer_enter(NEED_FACT);

	if (!writer || !writer_reserve(writer, words, NEED_FACT))
		return;
	write_fact(writer, words, fact);
	writer_leave(writer);
}
