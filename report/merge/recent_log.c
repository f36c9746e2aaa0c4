/* The cache has a trimmed copy of the log's first so many bytes, with a trailer. The log's later
 * chunks are appended to that and the whole is trimmed again, as the flight recorder does it. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/scratch.h"
#include "base/user_cache.h"
#include "common/choice.h"
#include "report/log/reader.h"
#include "report/log/trim.h"
#include "report/merge/recent.h"

enum {
	/* Either takes some milliseconds to read. For less, the cache is not written again. */
	WORDS_WORTH_CACHING = 512 * 1024,
	CHUNKS_WORTH_CACHING = 1024,
	FINGERPRINT_BYTES = 4096,
};

#define AUTO_CLOSE_FILE __attribute__((cleanup(close_file)))

struct trailer {
	int64_t log_bytes; /* how much of the log the copy stands for */
	uint64_t fingerprint;
};

static void close_file(const int *file)
{
	if (*file >= 0)
		close(*file);
}

/* Tells a log that has only grown from one that another run or the flight recorder has replaced. */
static uint64_t fingerprint(int log, off_t bytes, const struct recent_request *request)
{
	uint8_t ends[2][FINGERPRINT_BYTES] = {0};
	off_t size = MIN(bytes, FINGERPRINT_BYTES);

	if (bytes <= 0 || !read_at(log, ends[0], (size_t)size, 0) ||
	    !read_at(log, ends[1], (size_t)size, bytes - size))
		return 0;
	return hash_bytes(hash_bytes(request->events, TRACE_VERSION, sizeof(TRACE_VERSION)), ends,
			  sizeof(ends)) |
	       1;
}

/* Returns the size of the cached copy, or 0 if it is not of this log. */
static off_t check_cached(int cached, int log, const struct recent_request *request,
			  struct trailer *trailer)
{
	struct stat status;

	if (cached < 0 || fstat(cached, &status) != 0 || status.st_uid != geteuid())
		return 0;

	off_t bytes = status.st_size - (off_t)sizeof(*trailer);

	return bytes > 0 && read_at(cached, trailer, sizeof(*trailer), bytes) &&
			       trailer->fingerprint &&
			       trailer->fingerprint == fingerprint(log, trailer->log_bytes, request)
		       ? bytes
		       : 0;
}

static void save(const char *cache_path, int copy, off_t bytes, struct trailer trailer,
		 struct recent_request *request)
{
	if (!user_cache_prepare(request->cache_folder))
		return;

	const char *draft = scratch_beside(cache_path);
	int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool is_written = file >= 0 && log_copy(copy, 0, bytes, file, 0) == bytes &&
			  write_at(file, &trailer, sizeof(trailer), bytes);

	if (file >= 0 && close(file) == 0 && is_written && rename(draft, cache_path) == 0)
		request->has_grown_cache = true;
	scratch_remove(draft);
}

static bool is_worth_caching(const struct log_reader *reader, off_t from)
{
	struct chunk_header header;
	uint64_t words = 0;

	for (int chunks = 0; from < reader->good_bytes && log_read_header(reader, from, &header);
	     chunks++) {
		words += header.words;
		if (words > WORDS_WORTH_CACHING || chunks > CHUNKS_WORTH_CACHING)
			return true;
		from += (off_t)chunk_bytes(&header);
	}
	return false;
}

struct cutting {
	struct recent_request *request;
	int log;
	const char *copy_path;
	const char *cache_path;
};

/* `source` has `old_bytes` that stand for the log's first `log_bytes`, and then the rest of it. */
static bool cut(const struct cutting *cutting, struct log_reader *source, off_t old_bytes,
		off_t log_bytes)
{
	struct recent_request *request = cutting->request;
	AUTO_CLOSE_FILE int copy =
		open(cutting->copy_path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	off_t bytes = copy < 0 || source->good_bytes < old_bytes
			      ? -1
			      : log_trim_to_latest(source, copy, request->events);

	log_bytes += source->good_bytes - old_bytes;
	if (bytes > 0 && is_worth_caching(source, old_bytes))
		save(cutting->cache_path, copy, bytes,
		     (struct trailer){log_bytes, fingerprint(cutting->log, log_bytes, request)},
		     request);
	return bytes > 0;
}

static bool cut_with_cache(const struct cutting *cutting)
{
	AUTO_CLOSE_FILE int cached = open(cutting->cache_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct trailer trailer;
	struct stat log;
	off_t bytes = check_cached(cached, cutting->log, cutting->request, &trailer);

	if (!bytes || fstat(cutting->log, &log) != 0)
		return false;

	AUTO_FREE char *path = format_text("%s.joined", cutting->copy_path);
	AUTO_CLOSE_FILE int joined = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	futimens(cached, NULL);
	if (joined < 0 || log_copy(cutting->log, trailer.log_bytes, log.st_size, joined,
				   log_copy(cached, 0, bytes, joined, 0)) < 0)
		return false;

	struct log_reader *source = log_reader_new(joined, -1);
	/* The trim passes its latest chunks on unread. */
	bool is_cut = log_is_sound(source, bytes) && cut(cutting, source, bytes, trailer.log_bytes);

	log_reader_free(source);
	return is_cut;
}

static bool cut_from_start(const struct cutting *cutting)
{
	struct log_reader *source = log_reader_new(cutting->log, -1);
	bool is_cut =
		log_needs_trim(source, cutting->request->events) && cut(cutting, source, 0, 0);

	log_reader_free(source);
	return is_cut;
}

char *recent_log(const char *path, struct recent_request *request)
{
	AUTO_FREE char *whole_path = absolute_path(path);
	AUTO_FREE char *copy_path = format_text("%s/%s", request->work_folder, base_name(path));
	AUTO_FREE char *cache_path =
		format_text("%s/%016llx" RECENT_SUFFIX, request->cache_folder,
			    (unsigned long long)hash_bytes(0, whole_path, strlen(whole_path)));
	AUTO_CLOSE_FILE int log = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct cutting cutting = {request, log, copy_path, cache_path};

	return copy_text(log >= 0 && (cut_with_cache(&cutting) || cut_from_start(&cutting))
				 ? copy_path
				 : path);
}
