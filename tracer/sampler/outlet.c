#include "tracer/sampler/outlet.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "common/futex.h"
#include "common/ring.h"
#include "tracer/session/clock_reading.h"
#include "tracer/session/sampler_control.h"

static struct {
	struct session *session;
	const char *folder;
	struct clock_reading start;
	pthread_mutex_t lock; /* for all below */
	struct ring *ring;
	struct ring_buffer buffer;
	bool has_failed;
	uint64_t wake_at;
	VECTOR(struct record_note) early_notes;
} outlet = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local struct clock_reading latest;
static _Thread_local double ticks_per_ns;

void outlet_init(struct session *session, const char *session_folder)
{
	outlet.session = session;
	outlet.folder = session_folder;
	outlet.start = clock_reading_take(session->use_counter);
}

static void post_early_notes(void)
{
	vector_for_each(note, &outlet.early_notes)
		session_post(outlet.session, 0, FACT_AT_NOTE(note));
	outlet.early_notes.count = 0;
}

bool outlet_is_open(void)
{
	if (!atomic_load(&outlet.session->last_image))
		return false;
	pthread_mutex_lock(&outlet.lock);
	post_early_notes();
	pthread_mutex_unlock(&outlet.lock);
	return true;
}

bool outlet_is_capturing(void)
{
	const struct session *session = outlet.session;

	return outlet_is_open() && !session_pause_causes(session) &&
	       (!waits_for_range(&session->settings) || session->open_ranges > 0);
}

void outlet_post(struct fact fact)
{
	session_post(outlet.session, 0, fact);
}

void outlet_note(enum severity severity, const char *code, int64_t lost, const char *format, ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	pthread_mutex_lock(&outlet.lock);
	*vector_push(&outlet.early_notes) =
		(struct record_note){sampler_severity(&outlet.session->settings, severity),
				     RECORD_NULL, lost, code, copy_text(message)};
	pthread_mutex_unlock(&outlet.lock);
	outlet_is_open();
}

static bool has_ring(void)
{
	if (outlet.ring || outlet.has_failed)
		return outlet.ring;
	outlet.ring = ring_create(outlet.session, outlet.folder, 0, false);
	outlet.has_failed = !outlet.ring;
	if (outlet.ring)
		outlet.buffer = ring_first_buffer(outlet.ring);
	else
		session_post(
			outlet.session, 0,
			FACT_NOTE(.severity = sampler_severity(&outlet.session->settings,
							       SEVERITY_ERROR),
				  .source = RECORD_NULL, .lost = RECORD_NULL, .code = "no-buffer",
				  .message =
					  "the sampler got no buffer in /dev/shm or in $TMPDIR, so there are no samples, backtraces or counters; free space there"));
	return outlet.ring;
}

static bool grow(struct ring *ring, uint32_t words)
{
	uint64_t capacity = ring_next_capacity(outlet.session, &outlet.buffer, words);

	return capacity && ring_grow(outlet.session, outlet.folder, ring, &outlet.buffer, capacity);
}

static bool make_room(struct ring *ring, uint32_t words)
{
	while (ring->head + words > ring_room_end(ring, &outlet.buffer) && !grow(ring, words)) {
		if (words > outlet.buffer.mask) {
			outlet.session->lost_facts++;
			return false;
		}
		/* Sequentially consistent, as in the collectors' await_room(). */
		atomic_store(&ring->waiting, 1);
		if (outlet.session->finished || session_recorder_is_gone(outlet.session))
			return false;
		ring_call_recorder(outlet.session, ring);
		futex_wait(&ring->waiting, 1, RECORDER_PERIOD_NS);
	}
	return true;
}

void outlet_write(uint32_t subject, uint64_t ticks, struct fact fact)
{
	uint32_t words = fact_words(fact, RECORD_MAX_WORDS);

	pthread_mutex_lock(&outlet.lock);

	struct ring *ring = has_ring() ? outlet.ring : NULL;
	uint64_t head = ring ? ring->head : 0;

	if (ring && make_room(ring, words)) {
		fact_pack(outlet.buffer.words + (head & outlet.buffer.mask), words, fact, subject,
			  ticks);
		/* Pairs with the acquire in stream_drain(). */
		atomic_store_explicit(&ring->head, head + words, memory_order_release);
		if (head > outlet.wake_at + outlet.buffer.mask / 4 &&
		    ring_is_large(outlet.session, &outlet.buffer)) {
			outlet.wake_at = head;
			ring_call_recorder(outlet.session, ring);
		}
	}
	pthread_mutex_unlock(&outlet.lock);
}

int64_t outlet_read_clock(void)
{
	latest = clock_reading_take(outlet.session->use_counter);
	ticks_per_ns = 1 / clock_ns_per_tick(outlet.start, latest);
	return latest.host_ns;
}

uint64_t outlet_ticks(int64_t host_ns)
{
	return latest.ticks -
	       (uint64_t)(int64_t)((double)(latest.host_ns - host_ns) * ticks_per_ns);
}
