/* The recorder's end of a ring. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "common/codes.h"
#include "common/futex.h"
#include "common/session_files.h"
#include "report/catalog.h"
#include "tracer/recorder/state.h"

static void note_unreadable(struct recorder *recorder)
{
	recorder_note(recorder, SEVERITY_ERROR, RECORD_NULL, "buffer-unreadable",
		      "the recorder could not map a thread's buffer, so its events are lost");
}

/* Returns NULL unless the file has at least `*bytes`, which becomes its size. */
static void *map_file(const struct recorder *recorder, uint32_t stream, uint32_t buffer,
		      size_t *bytes)
{
	char name[RING_NAME_BYTES];

	ring_file_name(name, stream, buffer);

	AUTO_FREE char *path = format_text("%s/%s", recorder->recording->session_folder, name);
	int file = open(path, O_RDWR | O_CLOEXEC);
	void *memory = MAP_FAILED;
	struct stat status;

	if (file < 0)
		return NULL;
	if (fstat(file, &status) == 0 && (size_t)status.st_size >= *bytes) {
		*bytes = (size_t)status.st_size;
		memory = mmap(NULL, *bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	}
	close(file);
	return memory == MAP_FAILED ? NULL : memory;
}

static void remove_file(const struct recorder *recorder, uint32_t stream, uint32_t buffer)
{
	char name[RING_NAME_BYTES];

	ring_file_name(name, stream, buffer);
	session_remove_file(recorder->session, recorder->recording->session_folder, name);
}

void stream_open(struct recorder *recorder, uint32_t number)
{
	size_t bytes = ring_file_bytes(false);
	struct ring *ring = map_file(recorder, number, 0, &bytes);

	if (!ring) {
		note_unreadable(recorder);
		return;
	}

	*vector_push(&recorder->streams) = (struct stream){
		.ring = ring,
		.buffer = ring_first_buffer(ring),
		.has_tallies = bytes >= ring_file_bytes(true),
		.number = number,
		.image = ring->image,
		.tail = atomic_load(&ring->tail),
	};
}

static void follow_move(struct recorder *recorder, struct stream *stream)
{
	uint32_t number = stream->buffer.number + 1;
	uint64_t capacity = RING_FIRST_WORDS;
	size_t bytes = ring_buffer_bytes(capacity);
	uint64_t *words = map_file(recorder, stream->number, number, &bytes);

	if (!words) {
		stream->is_corrupt = true;
		note_unreadable(recorder);
		return;
	}
	while (ring_buffer_bytes(2 * capacity) <= bytes)
		capacity *= 2;
	ring_buffer_unmap(&stream->buffer);
	if (stream->buffer.number)
		remove_file(recorder, stream->number, stream->buffer.number);
	stream->buffer = (struct ring_buffer){words, capacity - 1, stream->tail, number};
}

bool stream_is_filling(const struct stream *stream)
{
	/* Relaxed: stream_drain() looks again. */
	uint64_t head = atomic_load_explicit(&stream->ring->head, memory_order_relaxed);

	return head - stream->tail > stream->buffer.mask / 8 || atomic_load(&stream->ring->waiting);
}

static bool may_keep(struct recorder *recorder, uint64_t header)
{
	while (!budget_spend(&recorder->budget, header)) {
		/* The last event that is kept must not lack its details. */
		if (catalog_records[record_type(header)].form == FORM_DETAIL)
			return true;

		/* The check goes by the last reading, and is made again when the next one comes. */
		if (!recorder->budget.disk_room_is_new)
			log_queue_measure_disk(&recorder->log);

		enum stop_reason reason =
			budget_check(&recorder->budget, recorder->session->settings.max_bytes);

		if (reason != STOP_NONE) {
			recorder_discard_from_now(recorder, reason);
			return false;
		}
	}
	return true;
}

/* Goes on after a record that was packed. Returns the position that it has come to. */
static uint64_t pack_familiar_records(struct recorder *recorder, struct stream *stream,
				      uint64_t position, uint64_t head)
{
	struct budget *budget = &recorder->budget;
	uint64_t offset = position & stream->buffer.mask;
	int64_t allowance = budget->check_at_bytes - budget->spent_bytes;

	position += packer_add_familiar(recorder->log.packer, stream->buffer.words + offset,
					MIN(head - position, stream->buffer.mask + 1 - offset),
					budget->type_bytes, &allowance);
	budget->spent_bytes = budget->check_at_bytes - allowance;
	stream->serial = packer_serial(recorder->log.packer);
	return position;
}

static void pack_records(struct recorder *recorder, struct stream *stream, uint64_t head)
{
	struct summary *summary = recorder->log.summary;

	if (recorder->session->settings.stall_ns)
		stalls_scan(recorder, stream, head);
	for (uint64_t position = stream->tail; position != head;) {
		const uint64_t *record = stream->buffer.words + (position & stream->buffer.mask);
		uint64_t header = *(const volatile uint64_t *)record;

		if (head - position > stream->buffer.mask + 1 ||
		    !record_is_sound(header, head - position)) {
			stream->is_corrupt = true;
			recorder_note(
				recorder, SEVERITY_ERROR, RECORD_NULL, "buffer-overwritten",
				"the program wrote over a thread's buffer, so the thread's later "
				"events are lost; look for a stray pointer");
			return;
		}
		if (!summary || summary_take(summary, stream->serial, header, record)) {
			if (!may_keep(recorder, header))
				return;
			packer_add(recorder->log.packer, stream->number, stream->serial, header,
				   record);
		}
		stream->serial += !!(header & RECORD_OPENS);
		position += record_words(header);
		/* A summary must see every record. */
		if (!summary)
			position = pack_familiar_records(recorder, stream, position, head);
	}
}

static bool is_kept(const struct recorder *recorder, const struct stream *stream)
{
	return !recorder->discarding_since_ns && !stream->is_corrupt;
}

/* The position at which the writer left the buffer that we are in, or UINT64_MAX. */
static uint64_t buffer_end(const struct stream *stream)
{
	uint32_t number = stream->buffer.number;

	return number < RING_MAX_MOVES ? atomic_load(&stream->ring->moves[number]) - 1 : UINT64_MAX;
}

void stream_drain(struct recorder *recorder, struct stream *stream)
{
	struct ring *ring = stream->ring;
	/* Pairs with the release in writer_publish(): the records before the head are whole. */
	uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);

	if (recorder->log.summary && head != stream->tail)
		summary_begin_stream(recorder->log.summary, stream->number, stream->image,
				     atomic_load(&ring->dropped_parts));
	for (uint64_t end; is_kept(recorder, stream) && (end = buffer_end(stream)) < head;) {
		pack_records(recorder, stream, end);
		stream->tail = end;
		if (is_kept(recorder, stream))
			follow_move(recorder, stream);
	}
	if (is_kept(recorder, stream))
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

int64_t stream_made_events(const struct stream *stream)
{
	return (int64_t)(event_serial(stream->ring->last_event) + stream->ring->dropped_events);
}

void stream_close(const struct recorder *recorder, struct stream *stream)
{
	if (recorder->log.summary)
		summary_close_stream(recorder->log.summary, stream->number);
	ring_buffer_unmap(&stream->buffer);
	if (stream->buffer.number)
		remove_file(recorder, stream->number, stream->buffer.number);
	while (buffer_end(stream) != UINT64_MAX)
		remove_file(recorder, stream->number, ++stream->buffer.number);
	munmap(stream->ring, ring_file_bytes(stream->has_tallies));
	remove_file(recorder, stream->number, 0);
}
