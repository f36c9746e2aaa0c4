#include "tracer/recorder/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/scratch.h"
#include "report/log/reader.h"
#include "report/log/trim.h"

enum {
	/* Allocated past the end, so that a full disk still takes the count of what was lost. */
	SPARE_BYTES = 32 * 1024,
	MAX_UNWRITTEN_WORDS = 128 * 1024,
};

void log_file_init(struct log_file *log, const char *path)
{
	*log = (struct log_file){.path = path, .file = -1, .packer = packer_new()};
}

void log_file_open(struct log_file *log)
{
	log->file = open(log->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	log->error = log->file < 0 ? errno : 0;
	if (log->file < 0)
		return;

	struct log_reader *reader = log_reader_new(log->file, -1);

	log->bytes = reader->good_bytes;
	if (log->bytes < reader->file_bytes && ftruncate(log->file, log->bytes) != 0)
		log->error = errno;
	log_reader_free(reader);
}

void log_file_add_record(struct log_file *log, const uint64_t *record)
{
	size_t words = record_words(*record);

	if (log->unwritten_facts.count > MAX_UNWRITTEN_WORDS && (log->error || log->file < 0)) {
		log->lost_facts++;
		return;
	}
	vector_reserve(&log->unwritten_facts, log->unwritten_facts.count + words);
	memcpy(log->unwritten_facts.items + log->unwritten_facts.count, record,
	       words * sizeof(*record));
	log->unwritten_facts.count += words;
}

void log_file_add_fact(struct log_file *log, uint32_t image, uint64_t ticks, struct fact fact)
{
	uint64_t record[RECORD_MAX_WORDS];

	fact_pack(record, fact_words(fact, RECORD_MAX_WORDS), fact, image, ticks);
	log_file_add_record(log, record);
}

bool log_file_has_unwritten(const struct log_file *log)
{
	return log->unwritten_facts.count || log->packer->open.words || log->packer->sealed.count;
}

/* Only a full disk counts as failure: many file systems cannot reserve at all. */
static bool reserve(struct log_file *log, off_t bytes)
{
	off_t wanted = bytes + 2 * (off_t)SPARE_BYTES;

	if (log->bytes + bytes + SPARE_BYTES <= log->reserved_bytes)
		return true;
	if (fallocate(log->file, FALLOC_FL_KEEP_SIZE, log->bytes, wanted) != 0 &&
	    (errno == ENOSPC || errno == EDQUOT))
		return false;
	log->reserved_bytes = log->bytes + wanted;
	return true;
}

static bool append(struct log_file *log, const uint8_t *bytes, size_t size)
{
	if (write_at(log->file, bytes, size, log->bytes)) {
		log->bytes += (off_t)size;
		log->error = 0;
		return true;
	}
	log->error = errno;
	if (ftruncate(log->file, log->bytes) != 0)
		log->error = errno;
	return false;
}

bool log_file_write(struct log_file *log)
{
	struct packer *packer = log->packer;
	const uint64_t *facts = log->unwritten_facts.items;

	packer_seal(packer);

	size_t event_bytes = packer->sealed.count;
	bool kept = !event_bytes;

	for (size_t at = 0; log->file >= 0 && at < log->unwritten_facts.count;
	     at += record_words(facts[at]))
		packer_add(packer, TASK_STREAM, 0, facts[at], facts + at);
	packer_seal(packer);
	/* Facts go first, so that no kill leaves events without their process and clock. */
	if (log->file >= 0 &&
	    append(log, packer->sealed.items + event_bytes, packer->sealed.count - event_bytes)) {
		log->unwritten_facts.count = 0;
		kept = kept || (reserve(log, (off_t)event_bytes) &&
				append(log, packer->sealed.items, event_bytes));
		/* A network file system may otherwise keep it on this node, to be lost with it. */
		sync_file_range(log->file, log->synced_bytes, 0, SYNC_FILE_RANGE_WRITE);
		log->synced_bytes = log->bytes;
	}
	packer->sealed.count = 0;
	return kept;
}

static void *make_copy(void *argument)
{
	struct log_file *log = argument;
	struct log_copy *copy = &log->copy;

	copy->bytes = log_trim(log->file, copy->source_bytes, copy->file, copy->cut_ticks);
	if (copy->bytes >= 0 && fdatasync(copy->file) != 0)
		copy->bytes = -1;
	atomic_store(&copy->is_done, true);
	return NULL;
}

void log_file_start_trim(struct log_file *log, uint64_t cut_ticks)
{
	struct log_copy *copy = &log->copy;

	if (copy->is_running || log->file < 0)
		return;
	if (!copy->path)
		copy->path = scratch_beside(log->path);
	copy->file = open(copy->path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (copy->file < 0)
		return;
	copy->source_bytes = log->bytes;
	copy->cut_ticks = cut_ticks;
	atomic_store(&copy->is_done, false);
	copy->is_running = pthread_create(&copy->thread, NULL, make_copy, log) == 0;
	if (!copy->is_running) {
		close(copy->file);
		scratch_remove(copy->path);
	}
}

double log_file_finish_trim(struct log_file *log, bool wait)
{
	struct log_copy *copy = &log->copy;

	if (!copy->is_running || !(wait || atomic_load(&copy->is_done)))
		return 1;
	pthread_join(copy->thread, NULL);
	copy->is_running = false;

	off_t bytes = log_copy(log->file, copy->source_bytes, log->bytes, copy->file, copy->bytes);

	if (bytes < 0 || rename(copy->path, log->path) != 0) {
		close(copy->file);
		scratch_remove(copy->path);
		return 1;
	}

	double share = (double)bytes / (double)log->bytes;

	close(log->file);
	log->file = copy->file;
	log->bytes = bytes;
	log->reserved_bytes = 0;
	log->synced_bytes = 0;
	return share;
}

void log_file_close(struct log_file *log)
{
	if (log->file < 0)
		return;
	/* Gives the spare room back. */
	if (ftruncate(log->file, log->bytes) != 0 || close(log->file) != 0)
		log->error = errno;
	log->file = -1;
}
