#include "tracer/recorder/log_queue.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/lockstep.h"
#include "common/session.h"
#include "tracer/recorder/budget.h"
#include "tracer/recorder/summary.h"

enum {
	/* About 25 million ranges. */
	MAX_QUEUED_BYTES = 64 * 1024 * 1024,
	MAX_UNQUEUED_FACT_WORDS = 128 * 1024,
	/* A batch with more room than this gives it back when it is written. */
	KEPT_BATCH_BYTES = 2 * 1024 * 1024,
	THREAD_STACK_BYTES = 512 * 1024,
};

#define LONGEST_RETRY_PAUSE_NS (5 * NS_PER_S)
/* At the task's end, an error is given this long from its start to pass. */
#define PASSING_ERROR_NS NS_PER_S

void log_queue_init(struct log_queue *log, const char *path, uint64_t start_ticks)
{
	pthread_condattr_t monotonic;

	*log = (struct log_queue){.packer = packer_new(),
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .status.written_ticks = start_ticks,
				  .trimmed_share = 1};
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&log->has_work, &monotonic);
	pthread_condattr_destroy(&monotonic);
	log_file_init(&log->file, path);
}

static void batch_add(struct batch *batch, const uint8_t *bytes, size_t size)
{
	if (batch->size + size > batch->capacity) {
		batch->capacity = 2 * (batch->size + size);
		batch->bytes = must_have(realloc(batch->bytes, batch->capacity));
	}
	if (size)
		memcpy(batch->bytes + batch->size, bytes, size);
	batch->size += size;
}

static void batch_clear(struct batch *batch)
{
	if (batch->capacity > KEPT_BATCH_BYTES) {
		free(batch->bytes);
		*batch = (struct batch){0};
	}
	batch->size = 0;
}

/* These three are called with the lock, and let it go while they use the file system. */

static void write_batch(struct log_queue *log)
{
	struct log_status *status = &log->status;
	struct failure_note note = log->progress;

	if (!log->taken.size) {
		struct batch empty = log->taken;

		log->taken = log->waiting;
		log->waiting = empty;
	}
	if (!log->taken.size)
		return;
	pthread_mutex_unlock(&log->lock);
	note.error = log_file_append(&log->file, log->taken.bytes, log->taken.size) ? 0 : errno;
	if (note.error && note.ticks)
		failure_note_write(log->file.path, &note);
	else if (!note.error && status->error)
		failure_note_remove(log->file.path);
	pthread_mutex_lock(&log->lock);
	if (note.error && !status->error)
		status->failing_since_ns = clock_ns(CLOCK_MONOTONIC);
	status->error = note.error;
	if (note.error) {
		status->last_error = note.error;
		status->failures++;
		return;
	}
	status->written_bytes += log->taken.size;
	status->written_ticks = log->taken.ticks;
	batch_clear(&log->taken);
}

static void serve_requests(struct log_queue *log)
{
	struct log_requests requests = log->requests;

	log->requests = (struct log_requests){0};
	pthread_mutex_unlock(&log->lock);
	vector_for_each(path, &requests.empty_files)
		if (!path_exists(*path))
			create_file(*path, "", 0);
	text_list_free(&requests.empty_files);

	double share = log_file_finish_trim(&log->file, false);

	/* While nothing new gets in, trimming would only eat what was kept. */
	if (requests.trim_ticks && !log->status.error)
		log_file_start_trim(&log->file, requests.trim_ticks);

	int64_t room = requests.disk_room ? disk_room(log->file.path) : 0;

	lockstep_go_home();
	pthread_mutex_lock(&log->lock);
	log->trimmed_share *= share;
	if (requests.disk_room) {
		log->disk_room = room;
		log->disk_room_is_new = true;
	}
}

static void work(struct log_queue *log)
{
	write_batch(log);
	serve_requests(log);
}

static int64_t failing_ns(const struct log_queue *log)
{
	return clock_ns(CLOCK_MONOTONIC) - log->status.failing_since_ns;
}

static void await_work(struct log_queue *log)
{
	const struct log_requests *requests = &log->requests;

	if (log->status.error) {
		int64_t pause_ns =
			MIN(RECORDER_PERIOD_NS + failing_ns(log) / 4, LONGEST_RETRY_PAUSE_NS);
		struct timespec retry = timespec_from_ns(clock_ns(CLOCK_MONOTONIC) + pause_ns);

		while (!log->must_stop &&
		       pthread_cond_timedwait(&log->has_work, &log->lock, &retry) == 0)
			continue;
		return;
	}
	while (!log->must_stop && !log->waiting.size && !requests->empty_files.count &&
	       !requests->trim_ticks && !requests->disk_room)
		pthread_cond_wait(&log->has_work, &log->lock);
}

static void *run_thread(void *argument)
{
	struct log_queue *log = argument;

	pthread_mutex_lock(&log->lock);
	for (await_work(log); !log->must_stop; await_work(log))
		work(log);
	pthread_mutex_unlock(&log->lock);
	return NULL;
}

void log_queue_start(struct log_queue *log)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	log->has_thread = pthread_create(&log->thread, &attributes, run_thread, log) == 0;
	pthread_attr_destroy(&attributes);
}

static void wake_and_unlock(struct log_queue *log)
{
	if (!log->has_thread)
		work(log);
	pthread_mutex_unlock(&log->lock);
	pthread_cond_signal(&log->has_work);
}

void log_queue_stop(struct log_queue *log)
{
	if (!log->has_thread)
		return;
	pthread_mutex_lock(&log->lock);
	log->must_stop = true;
	wake_and_unlock(log);
	pthread_join(log->thread, NULL);
	log->has_thread = false;
	pthread_mutex_lock(&log->lock);
	serve_requests(log);
	pthread_mutex_unlock(&log->lock);
}

void log_queue_add_record(struct log_queue *log, const uint64_t *record)
{
	size_t words = record_words(*record);

	if (log->summary && !summary_take_fact(log->summary, record))
		return;
	if (log->facts.count > MAX_UNQUEUED_FACT_WORDS &&
	    (!log->is_open || log_queue_is_full(log))) {
		log->lost_facts++;
		return;
	}
	vector_reserve(&log->facts, log->facts.count + words);
	memcpy(log->facts.items + log->facts.count, record, words * sizeof(*record));
	log->facts.count += words;
}

void log_queue_add_fact(struct log_queue *log, uint32_t image, uint64_t ticks, struct fact fact)
{
	uint64_t record[RECORD_MAX_WORDS];

	fact_pack(record, fact_words(fact, RECORD_MAX_WORDS), fact, image, ticks);
	log_queue_add_record(log, record);
}

bool log_queue_has_news(const struct log_queue *log)
{
	return log->facts.count || log->packer->open.words || log->packer->sealed.count;
}

void log_queue_submit(struct log_queue *log, uint64_t ticks)
{
	struct packer *packer = log->packer;
	const uint64_t *facts = log->facts.items;

	packer_seal(packer);

	size_t event_bytes = packer->sealed.count;

	for (size_t at = 0; at < log->facts.count; at += record_words(facts[at]))
		packer_add(packer, TASK_STREAM, 0, facts[at], facts + at);
	packer_seal(packer);
	pthread_mutex_lock(&log->lock);
	/* Facts go first, so that no kill leaves events without their process and clock. */
	batch_add(&log->waiting, packer->sealed.items + event_bytes,
		  packer->sealed.count - event_bytes);
	batch_add(&log->waiting, packer->sealed.items, event_bytes);
	log->waiting.ticks = ticks;
	log->status.queued_bytes += packer->sealed.count;
	wake_and_unlock(log);
	packer->sealed.count = 0;
	log->facts.count = 0;
	log->is_open = true;
}

struct log_status log_queue_status(struct log_queue *log)
{
	pthread_mutex_lock(&log->lock);

	struct log_status status = log->status;

	pthread_mutex_unlock(&log->lock);
	return status;
}

bool log_queue_is_full(struct log_queue *log)
{
	struct log_status status = log_queue_status(log);

	return !log->must_stop && status.queued_bytes - status.written_bytes >= MAX_QUEUED_BYTES;
}

void log_queue_set_progress(struct log_queue *log, struct failure_note progress)
{
	pthread_mutex_lock(&log->lock);
	log->progress = progress;
	pthread_mutex_unlock(&log->lock);
}

void log_queue_create_empty_file(struct log_queue *log, char *path)
{
	pthread_mutex_lock(&log->lock);
	text_list_add(&log->requests.empty_files, path);
	wake_and_unlock(log);
}

void log_queue_trim(struct log_queue *log, uint64_t cut_ticks)
{
	pthread_mutex_lock(&log->lock);
	log->requests.trim_ticks = cut_ticks;
	wake_and_unlock(log);
}

double log_queue_take_trimmed_share(struct log_queue *log)
{
	pthread_mutex_lock(&log->lock);

	double share = log->trimmed_share;

	log->trimmed_share = 1;
	pthread_mutex_unlock(&log->lock);
	return share;
}

void log_queue_measure_disk(struct log_queue *log)
{
	pthread_mutex_lock(&log->lock);
	log->requests.disk_room = true;
	wake_and_unlock(log);
}

bool log_queue_take_disk_room(struct log_queue *log, int64_t *room)
{
	pthread_mutex_lock(&log->lock);

	bool is_new = log->disk_room_is_new;

	if (is_new)
		*room = log->disk_room;
	log->disk_room_is_new = false;
	pthread_mutex_unlock(&log->lock);
	return is_new;
}

bool log_queue_flush(struct log_queue *log)
{
	pthread_mutex_lock(&log->lock);
	while (log->taken.size || log->waiting.size) {
		write_batch(log);
		if (log->status.error && failing_ns(log) >= PASSING_ERROR_NS)
			break;
		if (log->status.error)
			usleep(RECORDER_PERIOD_NS / NS_PER_US);
	}
	pthread_mutex_unlock(&log->lock);
	return !log->status.error;
}

static void copy_facts(struct batch *to, const struct batch *from)
{
	struct chunk_header header;

	for (size_t at = 0; at < from->size; at += chunk_bytes(&header)) {
		memcpy(&header, from->bytes + at, sizeof(header));
		if (header.stream == TASK_STREAM)
			batch_add(to, from->bytes + at, chunk_bytes(&header));
	}
}

void log_queue_keep_only_facts(struct log_queue *log)
{
	struct batch facts = {0};

	copy_facts(&facts, &log->taken);
	copy_facts(&facts, &log->waiting);
	batch_clear(&log->taken);
	free(log->waiting.bytes);
	log->waiting = facts;
	log->file.may_use_spare = true;
}

int log_queue_close(struct log_queue *log)
{
	log_file_finish_trim(&log->file, true);
	if (log_file_close(&log->file) || log->status.error)
		return log->status.error;
	/* NFS may tell of a failed write only now. */
	log->progress.error = errno;
	failure_note_write(log->file.path, &log->progress);
	return log->progress.error;
}
