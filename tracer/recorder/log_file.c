#include "tracer/recorder/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/scratch.h"
#include "report/log/reader.h"
#include "report/log/trim.h"

enum {
	/* Allocated past the end, so that a full disk still takes the count of what was lost. */
	SPARE_BYTES = 32 * 1024,
};

void log_file_init(struct log_file *log, const char *path)
{
	*log = (struct log_file){.path = path, .file = -1};
}

/* A file system that is not known may be a network's. */
static bool is_on_local_disk(int file)
{
	struct statfs system;

	return fstatfs(file, &system) == 0 &&
	       (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
		system.f_type == BTRFS_SUPER_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC);
}

bool log_file_open(struct log_file *log)
{
	if (log->file >= 0)
		return true;
	log->file = open(log->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	if (log->file < 0)
		return false;

	struct log_reader *reader = log_reader_new(log->file, -1);

	log->is_local = is_on_local_disk(log->file);
	log->bytes = reader->good_bytes;
	log->is_torn = log->bytes < reader->file_bytes;
	log_reader_free(reader);
	return true;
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

/* Only if there is a need, since truncating gives the spare room back. */
static bool cut_torn_end(struct log_file *log)
{
	struct stat status;

	if (log->is_torn && (fstat(log->file, &status) != 0 || status.st_size > log->bytes)) {
		if (ftruncate(log->file, log->bytes) != 0)
			return false;
		log->reserved_bytes = 0;
	}
	log->is_torn = false;
	return true;
}

bool log_file_append(struct log_file *log, const uint8_t *chunks, size_t size)
{
	if (!log_file_open(log) || !cut_torn_end(log) ||
	    !(log->may_use_spare || reserve(log, (off_t)size)))
		return false;
	if (!write_at(log->file, chunks, size, log->bytes)) {
		int cause = errno;

		log->is_torn = true;
		cut_torn_end(log);
		errno = cause;
		return false;
	}
	log->bytes += (off_t)size;
	/* A network file system may otherwise keep it on this node, to be lost with it. */
	if (!log->is_local)
		sync_file_range(log->file, log->synced_bytes, 0, SYNC_FILE_RANGE_WRITE);
	log->synced_bytes = log->bytes;
	return true;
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

	double share = copy->cut_ticks == TRIM_ONLY_TOTALS ? 1 : (double)bytes / (double)log->bytes;

	close(log->file);
	log->file = copy->file;
	log->bytes = bytes;
	log->reserved_bytes = 0;
	log->synced_bytes = 0;
	return share;
}

bool log_file_close(struct log_file *log)
{
	int file = log->file;

	log->file = -1;
	/* Gives the spare room back. */
	return file < 0 || (ftruncate(file, log->bytes) == 0 && close(file) == 0);
}
