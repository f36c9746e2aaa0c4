/* The recorder's end of a ring. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/codes.h"
#include "common/futex.h"
#include "report/catalog.h"
#include "tracer/recorder/state.h"

static char *ring_path(const struct recorder *recorder, uint32_t number)
{
	return format_text("%s/" RING_FILE_PREFIX "%u", recorder->recording->session_folder,
			   number);
}

static void note_fault(struct recorder *recorder, const char *code, const char *message)
{
	recorder_add(recorder, 0,
		     FACT_NOTE(.severity = SEVERITY_ERROR, .source = RECORD_NULL,
			       .lost = RECORD_NULL, .code = code, .message = message));
}

void stream_open(struct recorder *recorder, uint32_t number)
{
	AUTO_FREE char *path = ring_path(recorder, number);
	int file = open(path, O_RDWR | O_CLOEXEC);
	struct ring *ring = MAP_FAILED;
	struct stat status;

	if (file >= 0 && fstat(file, &status) == 0 && (size_t)status.st_size > ring_file_bytes(0))
		ring = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file,
			    0);
	if (file >= 0)
		close(file);
	if (ring == MAP_FAILED) {
		note_fault(recorder, "buffer-unreadable",
			   "the recorder could not map a thread's buffer, so its events are lost");
		return;
	}

	/* Apart, since among the initialisers it draws a false warning from gcc 8. */
	uint64_t tail = atomic_load(&ring->tail);

	*vector_push(&recorder->streams) = (struct stream){
		.ring = ring,
		.capacity = ((size_t)status.st_size - ring_file_bytes(0)) / sizeof(uint64_t),
		.number = number,
		.image = ring->image,
		.tail = tail,
	};
}

bool stream_is_filling(const struct stream *stream)
{
	/* Relaxed: stream_drain() looks again. */
	uint64_t head = atomic_load_explicit(&stream->ring->head, memory_order_relaxed);

	return head - stream->tail >= stream->capacity / 8 || atomic_load(&stream->ring->waiting);
}

static bool may_keep(struct recorder *recorder, uint64_t header)
{
	while (!budget_spend(&recorder->budget, header)) {
		/* The last event that is kept must not lack its details. */
		if (catalog_records[record_type(header)].form == FORM_DETAIL)
			return true;

		enum stop_reason reason = budget_check(&recorder->budget, recorder->log.file,
						       recorder->session->settings.max_bytes);

		if (reason != STOP_NONE) {
			recorder_discard_from_now(recorder, reason);
			return false;
		}
	}
	return true;
}

static void pack_records(struct recorder *recorder, struct stream *stream, uint64_t head)
{
	for (uint64_t position = stream->tail; position != head;) {
		const uint64_t *record = stream->ring->words + (position & (stream->capacity - 1));
		uint64_t header = *(const volatile uint64_t *)record;

		if (head - position > stream->capacity ||
		    !record_is_sound(header, head - position)) {
			stream->is_corrupt = true;
			note_fault(
				recorder, "buffer-overwritten",
				"the program wrote over a thread's buffer, so the thread's later "
				"events are lost; look for a stray pointer");
			return;
		}
		if (!may_keep(recorder, header))
			return;
		packer_add(recorder->log.packer, stream->number, stream->serial, header, record);
		stream->serial += !!(header & RECORD_OPENS);
		position += record_words(header);
	}
}

void stream_drain(struct recorder *recorder, struct stream *stream)
{
	struct ring *ring = stream->ring;
	/* Pairs with the release in writer_publish(): the records before the head are whole. */
	uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);

	if (!recorder->discarding_since_ns && !stream->is_corrupt)
		pack_records(recorder, stream, head);
	stream->tail = head;
	/* Sequentially consistent, for room_end() and await_room(). */
	atomic_store(&ring->tail, head);
	if (atomic_exchange(&ring->waiting, 0))
		futex_wake(&ring->waiting);
}

static void report_fold(struct recorder *recorder, struct stream *stream)
{
	struct ring *ring = stream->ring;
	struct record_fold_seen fold;

	/* These pair with the releases in event_fold() and write_fold(). */
	fold.event = atomic_load_explicit(&ring->fold_event, memory_order_acquire);
	fold.count = (int64_t)atomic_load_explicit(&ring->fold_count, memory_order_acquire);
	fold.end = atomic_load_explicit(&ring->fold_end_ticks, memory_order_acquire);
	if (!fold.event || fold.event != atomic_load(&ring->fold_event) ||
	    recorder->discarding_since_ns || !memcmp(&fold, &stream->reported_fold, sizeof(fold)))
		return;
	stream->reported_fold = fold;
	recorder_add(recorder, stream->image, FACT_AT_FOLD_SEEN(&fold));
}

void stream_report(struct recorder *recorder, struct stream *stream)
{
	struct ring *ring = stream->ring;
	/* While a thread runs and all is kept, what it wrote beyond the log is not yet lost. */
	bool is_exact = stream->is_ending || stream->is_corrupt || recorder->discarding_since_ns;
	struct record_stream_total total = {
		.stream = stream->number,
		.written_events =
			is_exact ? (int64_t)event_serial(atomic_load(&ring->last_event)) : 0,
		.dropped_events = (int64_t)atomic_load(&ring->dropped_events),
		.dropped_parts = (int64_t)atomic_load(&ring->dropped_parts),
		.first_drop = atomic_load(&ring->first_drop_ticks),
		.last_drop = atomic_load(&ring->last_drop_ticks),
	};

	report_fold(recorder, stream);
	tallies_report(recorder, stream);
	stream->reported_total.stream = total.stream;
	if (!memcmp(&total, &stream->reported_total, sizeof(total)))
		return;
	stream->reported_total = total;
	recorder_add(recorder, stream->image, FACT_AT_STREAM_TOTAL(&total));
}

void stream_close(const struct recorder *recorder, struct stream *stream)
{
	AUTO_FREE char *path = ring_path(recorder, stream->number);

	munmap(stream->ring, ring_file_bytes(stream->capacity));
	unlink(path);
}
