/* fuzz_log LOG SEED ROUNDS: damages a real log at each level at which it is decoded, and has the
 * result trimmed and converted. Prints how many rounds still gave a report. */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "report/convert/convert.h"
#include "report/log/reader.h"
#include "report/log/trim.h"
#include "tracer/recorder/state.h"

enum level {
	IN_RING,     /* the program writes over its buffer */
	BEFORE_ZSTD, /* checksums hold, but the bytes are wrong */
	IN_HEADER,   /* a chunk's header lies, with a good check */
	IN_FILE,     /* bytes are changed or missing on the disk */
	LEVELS,
};

enum {
	RING_WORDS = 1 << 16,
};

static uint64_t state;

static uint64_t below(uint64_t limit)
{
	state = hash_word(state, 1);
	return limit ? state % limit : 0;
}

static void damage(void *bytes, size_t size)
{
	static const uint64_t edges[] = {0,	    1, UINT32_MAX, INT64_MAX, (uint64_t)INT64_MIN,
					 UINT64_MAX};

	for (uint64_t count = below(4); size > sizeof(*edges) && count > 0; count--) {
		char *at = (char *)bytes + below(size - sizeof(*edges));

		if (below(3))
			*at = (char)(*at ^ 1 << below(8));
		else
			memcpy(at - (at - (char *)bytes) % 8, &edges[below(COUNT_OF(edges))], 8);
	}
}

static void repack_stream(struct log_reader *seed, uint32_t number, struct recorder *recorder,
			  enum level level)
{
	AUTO_FREE struct ring *ring = must_have(memalign(64, sizeof(*ring)));
	AUTO_FREE uint64_t *words = allocate(1, ring_buffer_bytes(RING_WORDS));
	struct stream stream = {.ring = ring, .buffer = {words, RING_WORDS - 1}, .number = number};
	struct log_cursor cursor = log_cursor_at(seed, number);
	struct packer *packer = recorder->log.packer;

	memset(ring, 0, sizeof(*ring));
	for (const uint64_t *record; (record = log_next(&cursor)) && ring->head < RING_WORDS / 2;) {
		memcpy(words + ring->head, record, record_words(*record) * sizeof(*record));
		ring->head += record_words(*record);
	}
	if (level == IN_RING)
		damage(words, ring->head * sizeof(uint64_t));
	if (level == IN_RING && !below(8))
		ring->moves[0] = below(2 * ring->head);
	stream_drain(recorder, &stream);
	if (level == BEFORE_ZSTD) {
		damage(packer->body, packer->body_bytes);
		damage(packer->times, packer->time_bytes);
	}
	if (level == IN_HEADER && below(2))
		damage(&packer->open, offsetof(struct chunk_header, body_bytes));
	packer_seal(packer);
}

static bool converts(int log)
{
	struct report_draft draft;
	struct failure_note note = {0};

	if (!below(4))
		note = (struct failure_note){(int)below(200), (int64_t)state, below(UINT64_MAX),
					     (int64_t)state};
	if (convert_log(log, &note, 0, NULL, &draft) < 0)
		return false;
	report_abandon(&draft);
	return true;
}

static bool try_once(struct log_reader *seed, enum level level)
{
	static struct session session;
	struct recording recording = {.session_folder = "."};
	struct recorder recorder = {
		.recording = &recording, .session = &session, .budget.check_at_bytes = INT64_MAX};
	int log = memfd_create("log", 0);
	int trimmed = memfd_create("trimmed", 0);

	log_queue_init(&recorder.log, "unused", 0);
	for (uint32_t stream = 0; stream < seed->streams.count; stream++)
		repack_stream(seed, stream, &recorder, level);

	size_t size = recorder.log.packer->sealed.count;

	if (level == IN_FILE)
		damage(recorder.log.packer->sealed.items, size -= below(2) * below(size));
	write_at(log, recorder.log.packer->sealed.items, size, 0);
	if (below(2)) {
		struct log_reader *reader = log_reader_new(log, -1);

		log_trim_to_latest(reader, trimmed, 0);
		log_reader_free(reader);
	} else {
		log_trim(log, -1, trimmed, UINT64_MAX);
	}

	bool has_report = converts(below(4) ? log : trimmed);

	packer_free(recorder.log.packer);
	close(log);
	close(trimmed);
	return has_report;
}

int main(int argc, char *argv[])
{
	if (argc != 4)
		return 2;

	struct log_reader *seed = log_reader_new(open(argv[1], O_RDONLY), -1);
	long first = strtol(argv[2], NULL, 10);
	long reports = 0;

	for (long round = first; round < first + strtol(argv[3], NULL, 10); round++) {
		fprintf(stderr, "seed %ld\r", round);
		state = (uint64_t)round;
		reports += try_once(seed, (enum level)(round % LEVELS));
	}
	printf("reports %ld\nrefusals %ld\n", reports, strtol(argv[3], NULL, 10) - reports);
	log_reader_free(seed);
	return 0;
}
